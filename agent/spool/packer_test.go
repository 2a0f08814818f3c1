package spool_test

import (
	"testing"

	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
)

func TestABatchDoesNotEndJustAfterASourceBegins(t *testing.T) {
	var packer spool.Packer
	for source, events := range []int{event.FullRows - 1, 100} {
		for position := range uint64(events) {
			packer.Add(&event.Event{Source: event.Source{byte(source + 1)}, Position: position})
		}
	}
	batches := packer.Take()
	if len(batches) != 2 || batches[0].Extents[1].Count != 64 {
		t.Errorf("got %d batches, the first with %+v", len(batches), batches[0].Extents)
	}
}
