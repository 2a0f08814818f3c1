package command

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

func videoCommand() *cobra.Command {
	var request api.VideoRequest
	var out output
	command := &cobra.Command{
		Use:     "video ID",
		Short:   "Show one video's figures, series and breakdowns",
		Long:    "Show one video's figures, series and breakdowns. With --csv, print the series.",
		Example: "  viewtally video /vod/ocean --last 7d --step 1d",
		Args:    cli.MatchUse,
	}
	command.Flags().StringVar(&request.Step, "step", "", "`DURATION` of a step of the series, from 1m (default: one that suits the range)")
	rangeFlags(command.Flags(), &request.Range)
	out.register(command)
	return asking(command, func(s *session) error {
		request.Video = s.args[0]
		video, err := s.Video(s.ctx, request)
		if err != nil {
			return err
		}
		defer cli.Warn(s.Command, video.Warnings...)
		return show(s.Command, out, video, seriesRows, printVideo)
	})
}

func seriesRows(video api.Video) *table.Table {
	t := table.New("time", "views")
	for _, point := range video.Series {
		t.Add(table.Time(point.Time), table.Count(point.Views))
	}
	return t
}

func printVideo(p *printer, v api.Video) {
	p.line("%s", strings.TrimSpace(v.Video+"  "+v.Title))
	if !v.Known {
		p.line(`0 views: no request for this id is known. An id has no extension or rendition; "viewtally top --search TEXT" finds it.`)
		return
	}
	views, bounds := viewsOf(v.Row)
	if bounds != "" {
		views += " (" + bounds + ")"
	}
	p.line("Views:     %s %s (%s)", views, describeRange(v.Basis), describeBasis(v.Basis))
	p.line("Viewers:   %s, and %s watching now", text.Count(v.Viewers), text.Count(v.Watching))
	p.line("Served:    %s in %s", text.Bytes(v.Bytes), text.Plural(v.Requests, "request"))
	if v.PeakConcurrent > 0 {
		p.line("Peak:      %s at once, on %s", text.Plural(v.PeakConcurrent, "view"), v.PeakAt.Format("2006-01-02 15:04"))
		p.line("Mean view: %s from first request to last", text.Seconds(v.MeanSeconds))
	}
	if q := v.Playback; q.ReportingViews > 0 {
		p.line("Playback:  %s, %s and a mean of %s kbit/s in the %s with CMCD",
			text.Plural(q.ConfirmedPlays, "confirmed play"), text.Plural(q.Stalls, "stall"), text.Count(q.MeanBitrate), text.Plural(q.ReportingViews, "view"))
	}
	p.table(chart(v.Series, v.Step))
	for _, dimension := range api.Breakdowns {
		p.table(breakdown(dimension, v.Breakdowns[dimension]))
	}
	failures := table.New("failed_with", "requests")
	for _, failure := range v.Failures {
		failures.Add(table.Text(strconv.Itoa(failure.Status)), table.Count(failure.Requests))
	}
	p.table(failures)
}

func chart(series []api.Point, step string) *table.Table {
	const width = 40
	var most int64 = 1
	for _, point := range series {
		most = max(most, point.Views)
	}
	t := table.New("time", "views", "per "+step)
	for _, point := range series {
		t.Add(table.Time(point.Time), table.Count(point.Views), table.Text(strings.Repeat("█", int((point.Views*width+most-1)/most))))
	}
	return t
}

// breakdown has no rows if the logs never give the dimension.
func breakdown(dimension api.Dimension, shares []api.Share) *table.Table {
	t := table.New(string(dimension), "views", "share")
	var all int64
	for _, share := range shares {
		all += share.Views
	}
	for _, share := range shares {
		if share.Value != "" || len(shares) > 1 {
			t.Add(table.Text(cmp.Or(share.Value, noValue)), table.Count(share.Views), table.Number(fmt.Sprintf("%.0f%%", 100*float64(share.Views)/float64(all)), ""))
		}
	}
	return t
}

// noValue is what people see where the log gave none.
const noValue = "(none)"
