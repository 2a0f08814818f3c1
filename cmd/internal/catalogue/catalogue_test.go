package catalogue

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

func read(t *testing.T, content string) ([]api.Tracked, error) {
	path := filepath.Join(t.TempDir(), "videos.csv")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return ReadFile(path)
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "video,title\n/v/a,\"Été, à Paris\"\n/v/b,=1+1\n/v/c,\n"
	want := []api.Tracked{{Video: "/v/a", Title: "Été, à Paris"}, {Video: "/v/b", Title: "=1+1"}, {Video: "/v/c"}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("video\ttitle\r\n/v/a\tÉté, à Paris\r\n/v/b\t=1+1\r\n/v/c\t\r\n")
	testkit.Must(t, err)
	for name, content := range map[string]string{
		"clean":                 clean,
		"byte-order mark, CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":               strings.ReplaceAll(clean, "\n", "\r"),
		"Unicode text":          utf16,
		"semicolons":            "sep=;\nVideo ID;TITLE\n/v/a;Été, à Paris\n/v/b;=1+1\n/v/c;\n",
		"title and empty rows":  "Video,\nOur films\n,\n\n" + strings.Replace(clean, "/v/b", ",\n\n/v/b", 1) + ",\n",
		"other columns, spaces": "Year, Title, Video\n1, \"Été, à Paris\", /v/a \n2, '=1+1, /v/b\n3, , /v/c",
		"no header":             strings.TrimPrefix(clean, "video,title\n"),
		"fenced":                "```csv\n" + clean + "```\n",
		"two files joined":      clean + clean,
	} {
		if got, err := read(t, content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "has no header",
		"film,year\nocean,1\n":                "has no header",
		"video,title\n":                       "has no videos",
		"video,title\n/v/a,\xc9t\xe9\n":       `save it as "CSV UTF-8"`,
		"video,title\n/v/a,One, two\n":        ":2: the row has 3 cells",
		"video,title\n/v/a,One\n\n/v/a,Two\n": `:4: /v/a is called "Two" here and "One" above`,
		"video,title\n,One\n":                 ":2: the row has no id",
		"video,title\n/v/a,\"One\n/v/b,Two\n": ":2: a cell runs over several rows",
	} {
		if got, err := read(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v and %v, want %s", content, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Films\nvideo;title\n/v/a;\"One; two\"\n")
	f.Fuzz(func(t *testing.T, content string) {
		l, ok := findLayout(content)
		if !ok {
			return
		}
		videos, err := l.read(content)
		if err == nil && slices.ContainsFunc(videos, func(v api.Tracked) bool { return v.Video == "" || len(v.Title) > api.MaxTitle }) {
			t.Errorf("got %v", videos)
		}
	})
}
