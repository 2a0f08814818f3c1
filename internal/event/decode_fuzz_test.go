package event_test

import (
	"testing"

	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

// FuzzDecode gives each input a right checksum, as any holder of an agent's invite
// could, and takes what decodes the way that a hub does.
func FuzzDecode(f *testing.F) {
	request := event.Event{
		Source: event.Source{1}, Position: 1, Time: 1_793_577_600_000, Viewer: 7, Status: 200, Bytes: 4000, Host: []byte("example.org"),
		Path: []byte("/vod/a/seg_1.ts"), UserAgent: []byte("Mozilla/5.0"), CMCD: []byte("br=800,sta=p"),
	}
	manifest, message := request, request
	manifest.Position, manifest.Path = 2, []byte("/vod/a/index.m3u8")
	message.Position, message.Kind = 3, event.Message
	for _, events := range [][]event.Event{{}, {request}, {request, manifest, message}, {reading("cam", "temp", 1000, 41.5), reading("cam", "temp", 2000, -3)}} {
		data := event.BatchOf(events...).Encode(nil)
		f.Add(data[envelope.HeaderSize : len(data)-envelope.ChecksumSize])
	}
	header := event.BatchOf().Encode(nil)[:envelope.HeaderSize]
	format := envelope.Format{Magic: string(header[:3]), Version: header[3]}
	var tail event.Builder

	f.Fuzz(func(t *testing.T, payload []byte) {
		var batch, sealed, reread event.Batch
		data := format.Wrap(payload)
		_ = batch.Decode(data, event.AllBut(event.PositionTag)...)
		if batch.Decode(data) != nil {
			return
		}
		batch.SetAgent("edge")
		batch.Extents()
		tail.Reset()
		tail.Append(event.BatchOf(request))
		tail.Append(&batch)
		if tail.Build(&sealed); sealed.Len() > event.MaxRows {
			return // it would be sealed in parts
		}
		if err := reread.Decode(sealed.Encode(nil)); err != nil || reread.Len() != batch.Len()+1 {
			t.Fatalf("%d events and one more were sealed, and %d came back: %v", batch.Len(), reread.Len(), err)
		}
		for _, b := range []*event.Batch{&batch, &reread} {
			judge := rules.Default().NewJudge()
			judge.Take(b)
			judge.Manifests(func(*rules.Run) {})
			judge.Runs(func(*rules.Run) {})
			for range b.Events() {
				continue
			}
		}
	})
}
