package axis

import (
	"cmp"
	"slices"

	"github.com/viewtally/viewtally/hub/api"
)

// Known reports whether the logs said anything about a breakdown.
func Known(shares []api.Share) bool {
	return slices.ContainsFunc(shares, func(s api.Share) bool { return s.Value != "" })
}

// Largest returns at most limit labelled shares, with any others added up in
// the last, and the views of all.
func Largest(shares []api.Share, limit int) (largest []api.Share, total int64) {
	for _, share := range shares {
		total += share.Views
		if last := len(largest) - 1; last+1 >= max(limit, 1) {
			largest[last] = api.Share{Value: api.Others, Views: largest[last].Views + share.Views}
		} else {
			largest = append(largest, api.Share{Value: cmp.Or(share.Value, "(none)"), Views: share.Views})
		}
	}
	return largest, total
}
