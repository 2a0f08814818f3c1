package event

import "testing"

func TestABatchMayHaveOnlySoManyUnknownColumns(t *testing.T) {
	b := BatchOf(Event{Position: 1})
	for n := range Tag(maxUnknown + 1) {
		b.column((100 + n) * number).Values = []uint64{1}
		if err := new(Batch).Decode(b.Encode(nil)); (err == nil) != (n < maxUnknown) {
			t.Errorf("with %d unknown columns: %v", n+1, err)
		}
	}
}
