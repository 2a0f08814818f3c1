package flat

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPackedTablesComeBackAsTheyWere(t *testing.T) {
	type record [16]uint64
	random := rand.New(rand.NewPCG(1, 0))
	var want []record
	var packed []byte
	for n := range 200 {
		var base, varying record
		for i := range base {
			base[i], varying[i] = random.Uint64(), uint64(random.IntN(2))<<random.IntN(64)
		}
		table := make([]record, n%70)
		for i := range table {
			for word := range base {
				table[i][word] = base[word] ^ random.Uint64()&varying[word]
			}
		}
		want, packed = append(want, table...), Pack(packed, table)
	}
	if got := Unpack[record](nil, packed); !slices.Equal(got, want) {
		t.Errorf("%d records came back as %d others", len(want), len(got))
	}
	if len(packed) > len(Bytes(want))/4 {
		t.Errorf("%d bytes were packed into %d", len(Bytes(want)), len(packed))
	}
}
