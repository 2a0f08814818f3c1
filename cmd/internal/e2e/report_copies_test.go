package e2e

import (
	"slices"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestAReportCountsALogAndItsCopiesOnce(t *testing.T) {
	h := newHistory(t)
	lines := h.next(25_000)
	files := []string{
		h.put("access.log", lines),
		h.put("access.log.1.gz", lines[:4999], lines[5000:], h.next(500)),
		h.put("anonymised.log", anonymised(lines)),
		h.put("trimmed.log", h.lines[20_000:h.written], h.next(500)),
	}
	testkit.Must(t, rig.Compare(ask[api.Top](h.site, slices.Concat([]string{"report", "--limit", "0"}, files)...), h.truth()))
}
