package master

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

var inventoryFormat = envelope.Format{Name: "inventory", Magic: "VTi", Version: 1}

// Ledger says where the segments' inventories are kept: apart from the segments,
// so as to outlast them.
var Ledger = streams.Kind{
	Name: inventoryFormat.Name, Stream: "VIEWTALLY_LEDGER", Prefix: "viewtally.ledger.", Folder: "ledger", Suffix: ".inv",
	Check: func(number uint64, data []byte) error {
		_, err := inventoryFormat.OpenNumbered(number, data)
		return err
	},
}

// An inventory says which events a segment holds.
type inventory struct {
	spans  map[string]span // by agent
	events *Identities
}

// A span is the first and last time of some events, in Unix milliseconds.
type span struct{ from, to uint64 }

// inventoryOf describes a batch. The caller passes the set of its events if it has that at hand, or else nil.
func inventoryOf(batch *event.Batch, events *Identities) inventory {
	if events == nil {
		events = new(Identities)
		events.Add(batch)
	}
	v := inventory{spans: map[string]span{}, events: events}
	spans := slices.Repeat([]span{{from: event.MaxTime + 1}}, len(batch.Agent.Dict))
	for group, agent := range batch.Agent.Values {
		from, to := batch.Rows(group)
		times := batch.Time.Values[from:to]
		spans[agent] = span{min(spans[agent].from, slices.Min(times)), max(spans[agent].to, slices.Max(times))}
	}
	for agent, s := range spans {
		if s.from <= s.to {
			v.spans[batch.Agent.Dict[agent]] = s
		}
	}
	return v
}

func (v inventory) encode(number uint64) []byte {
	data := appendUints(inventoryFormat.Begin(nil), number, uint64(len(v.spans)))
	for _, agent := range slices.Sorted(maps.Keys(v.spans)) {
		data = appendUints(envelope.AppendBytes(data, agent), v.spans[agent].from, v.spans[agent].to)
	}
	return inventoryFormat.End(v.events.Encode(data), 0)
}

func decodeInventory(number uint64, data []byte) (v inventory, err error) {
	r, err := inventoryFormat.OpenNumbered(number, data)
	if err != nil {
		return v, err
	}
	v.spans = map[string]span{}
	for range r.Int(len(data)) {
		agent := string(r.Bytes())
		v.spans[agent] = span{r.Uint(), r.Uint()}
	}
	if v.events, err = DecodeIdentities(r.Rest()); err != nil {
		return inventory{}, inventoryFormat.Damaged(err)
	}
	return v, nil
}

// list stores a segment's inventory, if it can: the segment is safe without one.
func (d *Dataset) list(ctx context.Context, number uint64, v inventory) bool {
	data := v.encode(number)
	if len(data) > jetstream.MaxPayload {
		data = inventory{events: new(Identities)}.encode(number) // an empty one says nothing
	}
	err := d.ledger.Replace(ctx, number, data)
	if err != nil {
		d.log.Warn("cannot store a segment's inventory", "error", err)
	}
	return err == nil
}

// Relist makes a segment's inventory again, and reports whether it could.
func (d *Dataset) Relist(ctx context.Context, number uint64) bool {
	var batch event.Batch
	data, err := d.Read(ctx, number, new(bytes.Buffer))
	if err == nil {
		_, err = decodeInto(&batch, number, data)
	}
	return err == nil && d.list(ctx, number, inventoryOf(&batch, nil))
}
