package settings

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// FuzzRecords reads each line as a record, with a right number and checksum.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"viewer_key":"AAAA"}` + "\n" + `{"invite":{"name":"a","role":"agent","password_hash":"x"}}` + "\n" + `{"revoke":"a"}`))
	f.Add([]byte(`{"rules":"track = 'listed'"}` + "\n" + `{"track":[{"video":"v","title":"V"}]}` + "\n" + `{"untrack":[{"video":"v"}]}`))
	f.Add([]byte(`{"part":{"index":0,"data":"AA=="}}` + "\n" + `{"retract":{"reason":"r"}}` + "\n" + `{"undo":{"id":1}}` + "\n" + `{"pin":2}` + "\n" + `{"accept":{"segments":[1]}}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		s := Initial()
		for line := range bytes.Lines(lines) {
			next, err := s.Decode(format.Wrap(append(binary.AppendUvarint(nil, s.Sequence+1), line...)))
			if err != nil {
				continue
			}
			if next.Sequence != s.Sequence+1 || next.Revision > next.Sequence || next.Rules == nil || next.Catalogue == nil {
				t.Fatalf("%q gave %+v", line, next)
			}
			s = next
		}
	})
}
