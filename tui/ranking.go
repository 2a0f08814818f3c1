package tui

import (
	"cmp"
	"strconv"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

// A ranking is a hub's reply as a table.
type ranking struct {
	top     api.Top
	request api.TopRequest
	changes changes
	now     time.Time
	plain   bool // for a snapshot, which has no moves and no bars
}

func (r ranking) columns() []draw.Column {
	var columns []draw.Column
	if r.request.Search == "" { // a match's place among the matches is no rank
		columns = append(columns, draw.Column{Title: draw.Faint.Text("#"), Min: 2, Cell: r.rank})
		if !r.plain {
			columns = append(columns, draw.Column{Min: 3, Max: 3, Left: true, Spare: 3, Cell: r.move})
		}
	}
	longest, most := 0, int64(0)
	for _, row := range r.top.Videos {
		longest, most = max(longest, draw.Plain.Text(label(row)).Width()), max(most, row.Views)
	}
	columns = append(columns,
		draw.Column{Title: draw.Faint.Text("VIDEO"), Min: 19, Max: max(longest, 19), Left: true, Cell: r.video},
		draw.Column{Title: r.title("VIEWS", api.ByViews), Min: len(text.Count(most)) + 1, Cell: r.views},
		draw.Column{Title: draw.Faint.Text("EXACT"), Spare: 6, Cell: r.exact},
		draw.Column{Title: draw.Faint.Text("EST."), Cell: r.estimate},
	)
	if !r.plain {
		columns = append(columns, draw.Column{Title: draw.Faint.Text("■ EXACT □ EST."), Min: 16, Max: 44, Left: true, Spare: 7, Cell: func(i, width int) draw.Line {
			row := r.top.Videos[i]
			exact := min(row.ViewsCounted, row.Views)
			return draw.SplitBar(exact, row.Views-exact, most, width)
		}})
	}
	if r.top.By == api.ByTrending {
		columns = append(columns, draw.Column{Title: r.title("TREND", api.ByTrending), Cell: r.trend})
	}
	return append(columns,
		draw.Column{Title: draw.Faint.Text(periodOf(r.request.Range).spark), Min: 10, Max: sparkSteps, Left: true, Spare: 2, Cell: r.spark},
		r.figure("VIEWERS", api.ByViewers, 4, func(row *api.Row) string { return text.Count(row.Viewers) }),
		r.figure("NOW", api.ByWatching, 1, func(row *api.Row) string { return countOrDot(row.Watching) }),
		r.figure("BYTES", api.ByBytes, 5, func(row *api.Row) string { return text.Bytes(row.Bytes) }),
	)
}

func (r ranking) title(title string, order api.Order) draw.Line {
	if r.top.By == order {
		return draw.Key.Text(title)
	}
	return draw.Faint.Text(title)
}

// figure is a plain column, which is never spared while the ranking goes by it.
func (r ranking) figure(title string, order api.Order, spare int, format func(*api.Row) string) draw.Column {
	if r.top.By == order {
		spare = 0
	}
	return draw.Column{Title: r.title(title, order), Spare: spare, Cell: func(i, _ int) draw.Line {
		return draw.Plain.Text(format(&r.top.Videos[i]))
	}}
}

func (ranking) rank(i, _ int) draw.Line { return draw.Faint.Text(strconv.Itoa(i + 1)) }

func (r ranking) move(i, _ int) draw.Line {
	switch c := r.changes[r.top.Videos[i].Video]; {
	case r.now.Sub(c.movedAt) >= moveLasts || c.from == i:
		return nil
	case c.from == unranked:
		return draw.Good.Text("new")
	case c.from > i:
		return draw.Good.Textf("▲%d", c.from-i)
	default:
		return draw.Faint.Textf("▼%d", i-c.from)
	}
}

func (r ranking) video(i, width int) draw.Line {
	if row := r.top.Videos[i]; row.Title != "" {
		return draw.Plain.Text(row.Title)
	}
	return draw.Plain.Path(r.top.Videos[i].Video, width)
}

func (r ranking) justSettled(i int) bool {
	at := r.changes[r.top.Videos[i].Video].settledAt
	return !at.IsZero() && r.now.Sub(at) < toastLasts
}

func (r ranking) views(i, _ int) draw.Line {
	if row := r.top.Videos[i]; r.justSettled(i) && !row.Estimated {
		return draw.Good.Text("✓" + text.Count(row.Views))
	}
	return views(r.top.Videos[i])
}

func (r ranking) exact(i, _ int) draw.Line {
	style := draw.Exact
	if r.justSettled(i) {
		style = draw.Good
	}
	return style.Text(text.Count(r.top.Videos[i].ViewsCounted))
}

func (r ranking) estimate(i, _ int) draw.Line {
	if row := r.top.Videos[i]; row.Views != row.ViewsCounted {
		return draw.Estimate.Text(signed(row.Views - row.ViewsCounted))
	}
	return draw.Faint.Text("·")
}

func (r ranking) trend(i, _ int) draw.Line {
	if trend := r.top.Videos[i].Trend; trend != nil {
		return draw.Plain.Textf("%+.1f", *trend)
	}
	return nil
}

func (r ranking) spark(i, width int) draw.Line {
	return draw.Activity.Spark(r.top.Videos[i].Spark, width)
}

func label(row api.Row) string { return cmp.Or(row.Title, row.Video) }

func views(row api.Row) draw.Line {
	if row.Estimated {
		return draw.Join(draw.Estimate.Text("~"), draw.Strong.Text(text.Count(row.Views)))
	}
	return draw.Strong.Text(text.Count(row.Views))
}

// makeUp spells out a row's exact and estimated parts, and its bounds.
func makeUp(row api.Row) draw.Line {
	line := draw.Exact.Text(text.Count(row.ViewsCounted) + " exact")
	if row.Views != row.ViewsCounted {
		line = append(line, draw.Estimate.Textf(" %s estimated", signed(row.Views-row.ViewsCounted))...)
	}
	if row.ViewsLow != row.ViewsHigh {
		line = append(line, draw.Faint.Textf(" (%s to %s)", text.Count(row.ViewsLow), text.Count(row.ViewsHigh))...)
	}
	return line
}

// selection tells what the selected row had no room for.
func selection(row api.Row, width int) draw.Line {
	parts := makeUp(row)
	return draw.Join(draw.Space(1), draw.Faint.Path(row.Video, max(width-parts.Width()-3, 16)), draw.Space(2), parts)
}

func totals(top api.Top) draw.Line {
	total, about := top.Total, ""
	if !top.Exact {
		about = "~"
	}
	dot := draw.Faint.Text(" · ")
	return draw.Join(draw.Strong.Text(about+text.Plural(total.Views, "view")), dot,
		draw.Plain.Text(text.Plural(total.Videos, "video")), dot,
		draw.Plain.Text(text.Count(total.Watching)+" watching"), dot, draw.Plain.Text(text.Bytes(total.Bytes)))
}

func exactness(basis api.Basis) draw.Line {
	if basis.Exact {
		return draw.Exact.Text("■ all exact")
	}
	if basis.Generation == 0 {
		return draw.Estimate.Text("□ estimates")
	}
	return draw.Join(draw.Exact.Textf("■ recount %d", basis.Generation), draw.Estimate.Text(" □ live"))
}

func signed(n int64) string {
	if n > 0 {
		return "+" + text.Count(n)
	}
	return text.Count(n)
}

func countOrDot(n int64) string {
	if n == 0 {
		return "·"
	}
	return text.Count(n)
}
