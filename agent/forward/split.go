package forward

import (
	"cmp"
	"slices"
	"time"

	"github.com/viewtally/viewtally/internal/event"
)

// slowHandshake marks a link on which a whole batch, of up to a megabyte, could
// hold back heartbeats and acknowledgements for longer than either may take.
const slowHandshake = 500 * time.Millisecond

// split cuts the messages that are larger than minWindow into pieces of about that size.
func split(messages []message) (pieces []message) {
	for _, m := range messages {
		var batch event.Batch
		if len(m.data) <= minWindow || batch.Decode(m.data) != nil || batch.Len() < 2 {
			pieces = append(pieces, m)
			continue
		}
		// Each piece is a stretch of its logs, like any other batch.
		rows := make([]int, batch.Len())
		for row := range rows {
			rows[row] = row
		}
		positions := batch.Position.Values
		slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(positions[a], positions[b]) })

		for stretch := range slices.Chunk(rows, len(rows)*minWindow/len(m.data)+1) {
			others := slices.Repeat([]bool{true}, len(rows))
			for _, row := range stretch {
				others[row] = false
			}
			pieces = append(pieces, message{data: batch.Without(others).Encode(nil)})
		}
		// The spool's batches are stored only once the last piece is.
		pieces[len(pieces)-1].batches = m.batches
	}
	return pieces
}
