package logfile_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
)

// FuzzLines grows a stream in steps, and compares its lines and offsets with a
// plain split. Each "L" of the input stands for a long run, and "Z" for zeros.
func FuzzLines(f *testing.F) {
	f.Add("a\n\nbc\r\nd", uint16(0))
	f.Add("a\nLLLLLLLLLb\nL\nLLc\nLLLL", uint16(999))
	f.Add("ZZZZZa\nbZZZ\nZ", uint16(60000))
	expand := strings.NewReplacer("L", strings.Repeat("x", 40_000), "Z", strings.Repeat("\x00", 40_000))
	f.Fuzz(func(t *testing.T, input string, step uint16) {
		content := expand.Replace(input[:min(len(input), 40)])
		want := strings.Split(content, "\n")
		var stream bytes.Buffer
		lines := logfile.NewLines(&stream)
		var offset int64
		for written := 0; written < len(content); {
			next := min(written+int(step)*8+1+len(content)/100, len(content))
			stream.WriteString(content[written:next])
			written = next
			for {
				line, err := lines.Next()
				if errors.Is(err, io.EOF) {
					break
				}
				offset += int64(len(want[0])) + 1
				if !sameLine(string(line), want[0]) || lines.Offset() != offset {
					t.Fatalf("got %.20q (%d bytes) to %d, want %.20q to %d", line, len(line), lines.Offset(), want[0], offset)
				}
				want = want[1:]
			}
		}
		if rest, size := lines.Rest(); len(want) != 1 || !sameLine(string(rest), want[0]) || size != int64(len(want[0])) {
			t.Fatalf("%d lines are left, and %d bytes", len(want), size)
		}
	})
}

func sameLine(got, want string) bool {
	got, want = strings.TrimLeft(got, "\x00"), strings.TrimLeft(want, "\x00")
	return got[:min(len(got), edge.MaxLine+1)] == want[:min(len(want), edge.MaxLine+1)]
}
