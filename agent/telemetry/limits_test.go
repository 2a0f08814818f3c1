package telemetry

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestBodiesThatWouldTakeLongAreRefused(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":1,"note":"\"[[[[","b":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for body, want := range map[string]string{
		nested(maxDepth):          "<nil>",
		"{}" + nested(maxDepth+1): "record 2: it is nested over 16 deep",
		`[{"bn":"a` + strings.Repeat(":", 5000) + `"},{"n":"b","v":1}]`: `"bn" has 5001 bytes`,
	} {
		if _, err := NewReader(time.Now).Read([]byte(body), Origin{Device: "cam"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60s: got %v, want %s", body, err, want)
		}
	}
}
