package short

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSearchesAgreeWithTheBytesPackage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 50_000 {
		s := make([]byte, random.IntN(70))
		for i := range s {
			if s[i] = ".0\xaf\x00\xff>"[random.IntN(6)]; random.IntN(25) == 0 {
				s[i] = "/?#"[random.IntN(3)]
			}
		}
		if got, want := LastIndex(s, '/'), bytes.LastIndexByte(s, '/'); got != want {
			t.Fatalf("the last slash of %q is at %d, not %d", s, want, got)
		}
		if got, want := IndexEither(s, '?', '#'), bytes.IndexAny(s, "?#"); got != want {
			t.Fatalf("the first mark of %q is at %d, not %d", s, want, got)
		}
	}
}
