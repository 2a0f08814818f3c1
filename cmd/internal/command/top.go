package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/page"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

// topFlags are those that top and report share.
type topFlags struct {
	request api.TopRequest
	output
}

func (f *topFlags) register(command *cobra.Command) {
	flags := command.Flags()
	f.request.Limit = flags.Int("limit", api.DefaultLimit, "how many videos; 0 for all")
	flags.StringVar((*string)(&f.request.By), "by", string(api.ByViews), "`ORDER`: views, viewers, bytes, watching or trending")
	flags.StringVar(&f.request.Search, "search", "", "only videos whose id or title contains `TEXT`")
	rangeFlags(flags, &f.request.Range)
	f.output.register(command)
	flags.BoolVar(&f.request.Detail, "html", false, "print one HTML page, fit to mail, with charts and the change from the period before")
	command.MarkFlagsMutuallyExclusive("html", "json", "csv")
	completeWith(command, "by", api.Orders)
}

func (f *topFlags) show(c *cobra.Command, top api.Top) error {
	defer cli.Warn(c, top.Warnings...)
	if f.request.Detail {
		return page.Write(c.OutOrStdout(), top)
	}
	return show(c, f.output, top, topRows, printTop)
}

func topCommand() *cobra.Command {
	var f topFlags
	command := &cobra.Command{
		Use:     "top",
		Short:   "Rank the videos",
		Example: "  viewtally top --last 24h --limit 10\n  viewtally top --from 2026-11-01 --to 2026-12-01 --tz Europe/Berlin --limit 0 --csv",
		Args:    cli.MatchUse,
	}
	f.register(command)
	return asking(command, func(s *session) error {
		top, err := s.Top(s.ctx, f.request)
		if err != nil {
			return err
		}
		return f.show(s.Command, top)
	})
}

func topRows(top api.Top) *table.Table {
	header := []string{"rank", "video", "title", "views", "views_low", "views_high", "viewers", "requests", "bytes", "watching", "exact"}
	if top.By == api.ByTrending {
		header = append(header, "trend")
	}
	t := table.New(header...)
	for i, row := range top.Videos {
		t.Add([]table.Cell{
			table.Count(int64(i + 1)), table.Text(row.Video), table.Text(row.Title),
			table.Count(row.Views), table.Count(row.ViewsLow), table.Count(row.ViewsHigh), table.Count(row.Viewers),
			table.Count(row.Requests), table.Bytes(row.Bytes), table.Count(row.Watching), table.Bool(top.Exact), trendOf(row),
		}[:len(header)]...)
	}
	return t
}

func trendOf(row api.Row) table.Cell {
	if row.Trend == nil {
		return table.Cell{}
	}
	return table.Decimal(*row.Trend)
}

// viewsOf shows a row's views, marked with ~ if they may change at the next recount.
func viewsOf(row api.Row) (views, bounds string) {
	if views = text.Count(row.Views); row.Estimated {
		views = "~" + views
	}
	if row.ViewsLow != row.ViewsHigh {
		bounds = fmt.Sprintf("%s to %s", text.Count(row.ViewsLow), text.Count(row.ViewsHigh))
	}
	return views, bounds
}

func printTop(p *printer, top api.Top) {
	p.line("%s of %s %s (%s)", text.Plural(top.Total.Views, "view"), text.Plural(top.Total.Videos, "video"), describeRange(top.Basis), describeBasis(top.Basis))
	t := table.New("#", "trend", "views", "within", "viewers", "watching", "requests", "bytes", "video", "title")
	for i, row := range top.Videos {
		views, bounds := viewsOf(row)
		var watching table.Cell
		if top.Total.Watching > 0 {
			watching = table.Count(row.Watching)
		}
		t.Add(table.Count(int64(i+1)), trendOf(row), table.Number(views, ""), table.Text(bounds), table.Count(row.Viewers), watching,
			table.Count(row.Requests), table.Bytes(row.Bytes), table.Text(row.Video), table.Text(row.Title))
	}
	p.table(t)
}
