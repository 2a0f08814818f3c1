package text

import (
	"testing"
	"time"
)

func TestTextStaysText(t *testing.T) {
	for _, tc := range []struct{ given, printable, cell string }{
		{"Été 日本", "Été 日本", "Été 日本"},
		{"a\x1b[2Jb\u009b\r\n", "a�[2Jb���", "a�[2Jb���"},
		{"gnp.\u202eexe\xff", "gnp.�exe�", "gnp.�exe�"},
		{"=1+1", "=1+1", "'=1+1"},
		{" @SUM(A1)", " @SUM(A1)", "' @SUM(A1)"},
		{"-", "-", "'-"},
	} {
		if printable, cell := Printable(tc.given), Cell(tc.given); printable != tc.printable || cell != tc.cell || FromCell(cell) != printable {
			t.Errorf("%q: got %q and %q, want %q and %q", tc.given, printable, cell, tc.printable, tc.cell)
		}
	}
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, " 7D ": 7 * day, "2 weeks": 14 * day,
		"": 0, "24": 0, "-1h": 0, "1 month": 0, "1h?": 0, "99999999d": 0,
	} {
		if got, err := ParseDuration(typed); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v and %v, want %v", typed, got, err, want)
		}
	}
}

func TestSuggestions(t *testing.T) {
	choices := []string{"flush", "data"}
	for word, want := range map[string]string{"flsuh": `; did you mean "flush"?`, "DATA": `; did you mean "data"?`, "colour": "; use one of flush, data"} {
		if got := Suggest(word, choices); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
