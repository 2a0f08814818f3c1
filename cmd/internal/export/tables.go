package export

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/event"
)

// A viewRow is one row of the views table. docs/export.md describes the columns.
type viewRow struct {
	Video     string `parquet:"video,dict"`
	Viewer    string `parquet:"viewer"`
	Started   int64  `parquet:"started,timestamp(millisecond)"`
	Ended     int64  `parquet:"ended,timestamp(millisecond)"`
	Requests  int64  `parquet:"requests"`
	Bytes     int64  `parquet:"bytes"`
	Referrer  string `parquet:"referrer,dict"`
	Device    string `parquet:"device,dict"`
	Player    string `parquet:"player,dict"`
	Country   string `parquet:"country,dict"`
	Host      string `parquet:"host,dict"`
	Agent     string `parquet:"agent,dict"`
	Confirmed bool   `parquet:"confirmed"`
	Stalls    int64  `parquet:"stalls"`
	Bitrate   *int64 `parquet:"bitrate_kbps,optional"`
}

// An eventRow is one row of the events table.
type eventRow struct {
	Time      int64  `parquet:"time,timestamp(millisecond)"`
	Video     string `parquet:"video,dict"`
	Counted   bool   `parquet:"counted"`
	Viewer    string `parquet:"viewer,dict"`
	Kind      string `parquet:"kind,dict"`
	Method    string `parquet:"method,dict"`
	Host      string `parquet:"host,dict"`
	Path      string `parquet:"path"`
	Params    string `parquet:"params,dict"`
	Status    int32  `parquet:"status,dict"`
	Bytes     *int64 `parquet:"bytes,optional"`
	UserAgent string `parquet:"user_agent,dict"`
	Referrer  string `parquet:"referrer,dict"`
	Country   string `parquet:"country,dict"`
	CMCD      string `parquet:"cmcd,dict"`
	Agent     string `parquet:"agent,dict"`
	Source    string `parquet:"source,dict"`
	Position  int64  `parquet:"position"`

	User         string `parquet:"user,dict"`
	UserIsViewer bool   `parquet:"user_is_viewer"`
	Started      int64  `parquet:"started,timestamp(millisecond)"`
	Duration     *int64 `parquet:"duration_seconds,optional"`
}

var kindNames = map[event.Kind]string{
	event.Request: "request", event.KeptRequest: "request", event.KeptManifest: "request",
	event.Message: "message", event.Beacon: "beacon",
}

// valid returns s as UTF-8, which readers of Parquet insist on.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func viewerText(viewer uint64) string { return fmt.Sprintf("%016x", viewer) }

func writeViews(ctx context.Context, dir string, g *generation.Generation) error {
	out := newPartitions[viewRow](dir, 0)
	for _, index := range g.Started(generation.AllTime) {
		view := &g.Views[index]
		traits := g.TraitsOf(view)
		label := func(l generation.Label) string { return valid(g.Text(traits.Labels[l])) }
		row := viewRow{
			Video: valid(string(g.ID(view.Video))), Viewer: viewerText(view.Viewer), Started: view.First, Ended: view.Last,
			Requests: int64(view.Requests), Bytes: view.Bytes,
			Referrer: label(generation.Referrer), Device: label(generation.Device), Player: label(generation.Player),
			Country: label(generation.Country), Host: label(generation.Host), Agent: label(generation.Agent),
			Confirmed: traits.Playback == rules.Confirmed, Stalls: int64(traits.Stalls),
		}
		if traits.Bitrates > 0 {
			row.Bitrate = new(traits.BitrateSum() / int64(traits.Bitrates))
		}
		if err := errors.Join(ctx.Err(), out.add(view.First, &row)); err != nil {
			return errors.Join(err, out.close())
		}
	}
	return out.close()
}

func writeEvents(ctx context.Context, dir string, snapshot *master.Snapshot, s *settings.Settings, g *generation.Generation) (int64, error) {
	const mostWorkers = 4 // each holds open files' row groups in memory
	var writers []*eventWriter
	for worker := range min(runtime.GOMAXPROCS(0), mostWorkers) {
		writers = append(writers, &eventWriter{newPartitions[eventRow](dir, worker), s.Rules.NewJudge(), s, g.NewNamer()})
	}
	var written atomic.Int64
	err := snapshot.Scan(ctx, len(writers), nil, func(worker int, b *event.Batch) error {
		b.Drop(s.Retracted.Mask(b))
		b.Drop(readingsIn(b))
		written.Add(int64(b.Len()))
		return writers[worker].write(b)
	})
	for _, w := range writers {
		err = errors.Join(err, w.out.close())
	}
	return written.Load(), err
}

// readingsIn marks the rows that belong in the readings table.
func readingsIn(b *event.Batch) []bool {
	marked := make([]bool, b.Len())
	for group := range b.ReadingGroups() {
		for row, end := b.Rows(group); row < end; row++ {
			marked[row] = true
		}
	}
	return marked
}

type eventWriter struct {
	out      *partitions[eventRow]
	judge    *rules.Judge
	settings *settings.Settings
	namer    *generation.Namer
}

func (w *eventWriter) write(b *event.Batch) error {
	w.judge.Take(b)
	for group := range b.Groups() {
		viewer, folder := b.Viewer.Values[group], b.Folder.Text(group)
		row := eventRow{
			Viewer: viewerText(viewer), Kind: kindNames[event.Kind(b.Kind.Values[group])], Method: event.Method(b.Method.Values[group]).String(),
			Host: valid(b.Host.Text(group)), Params: valid(b.Params.Text(group)), UserAgent: valid(b.UserAgent.Text(group)),
			Referrer: valid(b.Referrer.Text(group)), Country: valid(b.Country.Text(group)),
			Agent: b.Agent.Text(group), Source: b.SourceOf(group).String(),
			UserIsViewer: b.UserIsViewer.Values[group] != 0,
		}
		if user := b.User.Values[group]; user != 0 {
			row.User = viewerText(user)
		}
		for i, end := b.Rows(group); i < end; i++ {
			verdict := w.judge.Verdict(group, i)
			row.Time, row.Position, row.Status = int64(b.Time.Values[i]), int64(b.Position.Values[i]), int32(b.Status.Values[i])
			row.Video, row.Path, row.CMCD = valid(w.namer.Name(verdict, viewer, row.Time).Video), valid(folder+b.File.Text(i)), valid(b.CMCD.Text(i))
			row.Counted = verdict.Reason == rules.Counted && (!w.settings.Rules.ListedOnly || w.settings.Catalogue.Has(row.Video))
			if row.Bytes = nil; b.Bytes.Values[i] > 0 {
				row.Bytes = new(int64(b.Bytes.Values[i] - 1))
			}
			duration := event.Duration(b.Duration.Values[i])
			row.Started, _ = duration.Span(row.Time)
			row.Duration = nil
			if duration.Known() {
				row.Duration = new(duration.Seconds())
			}
			if err := w.out.add(row.Time, &row); err != nil {
				return err
			}
		}
	}
	return nil
}
