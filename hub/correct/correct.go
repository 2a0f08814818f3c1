// Package correct works out what a correction would do, before it is stored.
package correct

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/best"
	"github.com/viewtally/viewtally/internal/event"
)

const differencesShown = 20

// A Trial counts one sealed snapshot under the settings as they are, for
// comparison with what they might become.
type Trial struct {
	snapshot *master.Snapshot
	settings *settings.Settings
	scratch  string
	before   *generation.Generation
}

// NewTrial counts a snapshot, which must have no tail. It uses the path scratch
// for a while. The caller must Close it.
func NewTrial(ctx context.Context, snapshot *master.Snapshot, current *settings.Settings, scratch string) (t *Trial, err error) {
	t = &Trial{snapshot: snapshot, settings: current, scratch: scratch}
	t.before, err = t.count(ctx, current)
	return t, err
}

// Close frees the trial's count.
func (t *Trial) Close() { t.before.Release() }

func (t *Trial) count(ctx context.Context, s *settings.Settings) (*generation.Generation, error) {
	defer os.Remove(t.scratch) // an open generation outlives its file
	return batch.Recount(ctx, t.snapshot, s.Retracted, s.CountOptions(t.scratch, runtime.GOMAXPROCS(0)), func(float64) {})
}

// Compare returns what some records would do to the figures.
func (t *Trial) Compare(ctx context.Context, records []settings.Record) (change api.Change, err error) {
	next := t.settings
	for _, record := range records {
		if next, err = next.With(record); err != nil {
			return change, err
		}
	}
	after, err := t.count(ctx, next)
	if err != nil {
		return change, err
	}
	defer after.Release()

	size := func(d api.Difference) int64 { return max(d.After-d.Before, d.Before-d.After) }
	largest := best.New(differencesShown, func(a, b api.Difference) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), strings.Compare(a.Video, b.Video))
	})
	was, is := t.before.Tally(generation.AllTime), after.Tally(generation.AllTime)
	offer := func(id string) {
		if d := (api.Difference{Video: id, Before: was.Of(t.before.Find(id)).Views, After: is.Of(after.Find(id)).Views}); d.Before != d.After {
			change.Changed++
			largest.Offer(d)
		}
	}
	for video := range uint32(t.before.VideoCount()) {
		offer(string(t.before.ID(video)))
	}
	for video := range uint32(after.VideoCount()) {
		if id := string(after.ID(video)); t.before.Find(id) == generation.NoVideo {
			offer(id)
		}
	}
	change.Before, change.After, change.Videos = totalOf(was), totalOf(is), append([]api.Difference{}, largest.Sorted()...)
	change.ReadingsBefore, change.ReadingsAfter = t.before.Readings, after.Readings
	return change, nil
}

func totalOf(t *generation.Tally) api.Total {
	return api.Total{Videos: t.Videos, Views: t.Total.Views, Requests: t.Total.Requests, Bytes: t.Total.Bytes}
}

// Select returns the events that are in a span, meet a request's other
// conditions, and are not retracted already.
func (t *Trial) Select(ctx context.Context, request api.RetractRequest, span generation.Span) (*master.Identities, error) {
	selected, judge, namer := new(master.Identities), t.settings.Rules.NewJudge(), t.before.NewNamer()
	err := t.snapshot.Scan(ctx, 1, nil, func(_ int, b *event.Batch) error {
		b.Drop(t.settings.Retracted.Mask(b))
		judge.Take(b)
		spared := make([]bool, b.Len())
		for group := range b.Groups() {
			concerned := concerns(request, b, group)
			for row, end := b.Rows(group); row < end; row++ {
				at := int64(b.Time.Values[row])
				spared[row] = !concerned || !span.Holds(generation.MinuteOf(at)) ||
					request.Video != "" && namer.Name(judge.Verdict(group, row), b.Viewer.Values[group], at).Video != request.Video
			}
		}
		b.Drop(spared)
		selected.Add(b)
		return nil
	})
	return selected, err
}

// concerns reports whether a group is of the request's agent, device and metric.
func concerns(request api.RetractRequest, b *event.Batch, group int) bool {
	is := func(c *event.Column, wanted string) bool { return wanted == "" || c.Text(group) == wanted }
	if !b.IsReading(group) {
		return is(&b.Agent, request.Agent) && request.Device+request.Metric == ""
	}
	return is(&b.Agent, request.Agent) && is(&b.Device, request.Device) && is(&b.Metric, request.Metric)
}
