package logfile_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"testing"

	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestBzip2(t *testing.T) {
	// Two streams, as pbzip2 writes them, of the smallest and the largest block size.
	packed, err := hex.DecodeString("425a6831314159265359a7142b77000002c180001002018480200021800c0238f51b8bb9229c2848538a15bb80" +
		"425a683931415926535901c7336a000002c18000100240140020002183419a08b01c5dc914e14240071ccda8")
	testkit.Must(t, err)
	read := func(stored []byte) (string, error) {
		f, err := logfile.NewFile(bytes.NewReader(stored))
		if err != nil {
			return "", err
		}
		defer f.Close()
		text, err := io.ReadAll(f)
		return string(text), err
	}
	if text, err := read(packed); text != "one\ntwo\nthree\n" || err != nil {
		t.Errorf("got %q and %v", text, err)
	}
	if text, err := read(packed[:len(packed)-8]); err == nil {
		t.Errorf("a cut file gave %q and no error", text)
	}
	if text, err := read([]byte("BZhost 1.2.3.4")); text != "BZhost 1.2.3.4" || err != nil {
		t.Errorf("plain text gave %q and %v", text, err)
	}
}
