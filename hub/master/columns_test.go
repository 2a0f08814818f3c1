package master

import (
	"testing"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// withUnknownColumns returns a stored batch with 32 more columns, each of one value throughout.
func withUnknownColumns(t *testing.T, n, value uint64) []byte {
	format := envelope.Format{Magic: "VTb", Version: 1}
	payload, err := format.Open(message(n))
	testkit.Must(t, err)
	r := envelope.NewReader(payload)
	groups, rows, columns := r.Uint(), r.Uint(), r.Uint()
	data := appendUints(nil, groups, rows, columns+32)
	// The sizes must stay the first column: a tag, a base and a scale.
	data = appendUints(data, r.Uint(), r.Uint(), r.Uint())
	for i := range uint64(32) {
		data = appendUints(data, (32*n+i)*uint64(event.ViewerTag), value, 1<<4)
	}
	return format.Wrap(append(data, r.Rest()...))
}

func TestUnknownColumnsDoNotGatherInTheTail(t *testing.T) {
	f := follow(t)
	for n := range uint64(4) {
		f.send(withUnknownColumns(t, n+1, 0))
	}
	if stats := f.Stats(); stats.Events != 40 || stats.Segments != 0 {
		t.Fatalf("with empty columns, %d events made %d segments", stats.Events, stats.Segments)
	}
	for n := range uint64(6) {
		f.send(withUnknownColumns(t, n+5, 7))
		if tail := f.Snapshot(nil).Tail; tail != nil && !readable(tail.Encode(nil)) {
			t.Fatalf("after %d batches, the tail has more columns than a batch may", n+1)
		}
	}
	if f.restart(); f.Stats().Events != 100 {
		t.Errorf("%d of 100 events are left", f.Stats().Events)
	}
}
