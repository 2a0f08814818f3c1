package audience

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/testkit"
)

// Published benchmarks name their input by its options alone.
func TestTheSameOptionsGiveTheSameBytes(t *testing.T) {
	hash := sha256.New()
	_, err := Write(Options{Lines: 5000}, hash)
	testkit.Must(t, err)
	const want = "6ddfe2f6d1331e6e0ebbafad5071e08dd601c09549f1e467ab0f110a8baf5799"
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != want {
		t.Errorf("the log's hash is %s, want %s", got, want)
	}
}

func TestPlayingInStepsChangesNothing(t *testing.T) {
	play := func(step time.Duration) ([]byte, []Figures) {
		var log bytes.Buffer
		crowd, err := NewCrowd(Options{Lines: 50_000, Lifelike: true}, &log)
		testkit.Must(t, err)
		for elapsed := step; elapsed <= 6*time.Hour; elapsed += step {
			testkit.Must(t, crowd.Until(Defaults().Start.Add(elapsed)))
		}
		return log.Bytes(), crowd.Truth()
	}
	whole, wholeTruth := play(6 * time.Hour)
	stepped, steppedTruth := play(time.Second)
	if len(wholeTruth) == 0 || !bytes.Equal(whole, stepped) || !slices.Equal(wholeTruth, steppedTruth) {
		t.Errorf("at once: %d bytes, %d videos; in steps: %d bytes, %d videos", len(whole), len(wholeTruth), len(stepped), len(steppedTruth))
	}
}

func TestARushTakesAVideoToTheTop(t *testing.T) {
	crowd, err := NewCrowd(Options{Lines: 50_000, Lifelike: true}, io.Discard)
	testkit.Must(t, err)
	start := Defaults().Start
	crowd.Rush(14, 200, start, start.Add(time.Minute))
	testkit.Must(t, crowd.Until(start.Add(time.Hour)))
	if first := crowd.Truth()[0]; !strings.Contains(first.Video, "sea-otters") {
		t.Errorf("the most viewed is %+v", first)
	}
}

func TestImpossibleOptionsAreRefused(t *testing.T) {
	for _, options := range []Options{{Edges: 3}, {Videos: -1}, {Hours: -1}} {
		if _, err := Write(options, io.Discard); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
