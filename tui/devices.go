package tui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

// The devicesScreen lists every series over all time, so that one which has
// fallen silent stays in sight, and charts the selected one over the range.
type devicesScreen struct {
	*session
	list, chart feed[api.ReadingsRequest, api.Readings]
	cursor      cursor

	// These follow from the list.
	devices, staleDevices, staleMetrics int
	longestDevice, longestMetric        int
	longestFigure                       [len(figureTitles)]int
}

var figureTitles = [...]string{"LAST", "MIN", "MEAN", "MAX"}

func figureOf(row api.Summary, figure int) string {
	return text.Measure([...]float64{row.Last, row.Min, row.Mean, row.Max}[figure])
}

func newDevicesScreen(s *session) *devicesScreen {
	d := &devicesScreen{session: s}
	d.list.observe = func(api.Readings, bool) { d.survey() }
	return d
}

func (*devicesScreen) name() string { return "Devices" }

func (*devicesScreen) hints() []hint {
	return []hint{{"esc", "back", ""}, {"↑↓", "select", ""}, {"r ←→", "range", "change the chart's range"}, {"n", "next stale", "next stale metric"}}
}

func (d *devicesScreen) rows() []api.Summary { return d.list.reply.Readings }

// hubTime is the present by the hub's clock, which readings are closer to than this machine's.
func (d *devicesScreen) hubTime() time.Time { return d.status.reply.Now }

func (d *devicesScreen) stale(row api.Summary) bool { return row.Stale(d.hubTime()) }

// survey counts a device as stale if all its metrics are.
func (d *devicesScreen) survey() {
	names, live := make([]string, len(d.rows())), map[string]bool{}
	d.staleDevices, d.staleMetrics, d.longestDevice, d.longestMetric = 0, 0, 1, 1
	clear(d.longestFigure[:])
	for i, row := range d.rows() {
		for figure, longest := range d.longestFigure {
			d.longestFigure[figure] = max(longest, len(figureOf(row, figure)))
		}
		names[i], live[row.Device] = row.Device+"\n"+row.Metric, live[row.Device] || !d.stale(row)
		d.longestDevice, d.longestMetric = max(d.longestDevice, len(row.Device)), max(d.longestMetric, len(row.Metric))
		if d.stale(row) {
			d.staleMetrics++
		}
	}
	for _, isLive := range live {
		if !isLive {
			d.staleDevices++
		}
	}
	d.devices = len(live)
	d.cursor.follow(names)
}

func (d *devicesScreen) poll() tea.Cmd {
	if !d.status.loaded() {
		return nil
	}
	list := d.list.poll(d.session, api.ReadingsRequest{}, d.hub.Readings)
	if len(d.rows()) == 0 {
		return list
	}
	return tea.Batch(list, d.chart.poll(d.session, d.frame().request, d.hub.Readings))
}

// A timeFrame is what the chart covers.
type timeFrame struct {
	request  api.ReadingsRequest
	from, to time.Time
	step     time.Duration
}

func (d *devicesScreen) frame() timeFrame {
	const mostSteps = 240
	row := d.rows()[d.cursor.row]
	f := timeFrame{from: row.FirstSeen.Truncate(time.Minute), to: d.hubTime(), step: time.Minute}
	if length, err := text.ParseDuration(d.timeRange().Last); err == nil {
		f.from = f.to.Add(-length)
	} else if row.LastSeen.After(f.to) {
		f.to = row.LastSeen
	}
	f.to = f.to.Truncate(time.Minute).Add(time.Minute)
	for f.to.Sub(f.from)/f.step > mostSteps {
		f.step *= 2
	}
	f.request = api.ReadingsRequest{Range: d.timeRange(), Device: row.Device, Metric: row.Metric, Step: fmt.Sprintf("%dm", f.step/time.Minute)}
	return f
}

func (d *devicesScreen) press(key string) tea.Cmd {
	for ahead := 1; key == "n" && ahead <= len(d.rows()); ahead++ {
		if row := cycle(d.cursor.row, ahead, len(d.rows())); d.stale(d.rows()[row]) {
			d.cursor.move(row - d.cursor.row)
			break
		}
	}
	d.pressPeriod(key)
	d.cursor.press(key)
	return nil
}

func (d *devicesScreen) draw(width, height int) draw.Block {
	switch {
	case !d.list.loaded():
		return waiting(d.list.err, width, height)
	case len(d.rows()) == 0:
		return draw.Block{
			draw.Strong.Text("No device has sent a reading."), nil,
			draw.Plain.Text("An agent takes them from a broker, or at /v1/readings:"),
			draw.Key.Text("  viewtally agent --mqtt mqtt://HOST"), draw.Key.Text("  viewtally agent --http 127.0.0.1:8480"),
		}.Centre(width, height)
	}
	block := draw.Block{draw.Spread(d.summary(), d.periodChooser(), width-1)}
	const leastChart = 7
	listHeight := height - 1
	if height >= 2*leastChart {
		listHeight = min(len(d.rows())+1, (height+1)/2)
	}
	block = append(block, d.cursor.list(d.columns(), width, listHeight, nil)...)
	if height-len(block) < leastChart-1 {
		return block
	}
	return append(block, d.drawChart(width, height-len(block))...)
}

func (d *devicesScreen) summary() draw.Line {
	line, dot := draw.Strong.Text(" "+text.Plural(int64(d.devices), "device")), draw.Faint.Text(" · ")
	if d.staleDevices > 0 {
		line = draw.Join(line, dot, draw.Bad.Text(text.Count(int64(d.staleDevices))+" stale"))
	}
	line = draw.Join(line, dot, draw.Plain.Text(text.Plural(int64(len(d.rows())), "metric")))
	if d.staleMetrics > 0 {
		line = draw.Join(line, dot, draw.Bad.Text(text.Count(int64(d.staleMetrics))+" stale"))
	}
	if !d.list.reply.Exact {
		line = draw.Join(line, draw.Estimate.Text(" ~"))
	}
	return line
}

// columns all have a Max, since measuring every row of a large fleet would slow each frame.
func (d *devicesScreen) columns() []draw.Column {
	column := func(title string, c draw.Column, cell func(row api.Summary, width int) draw.Line) draw.Column {
		c.Title, c.Max, c.Cell = draw.Faint.Text(title), max(c.Max, c.Min), func(i, width int) draw.Line { return cell(d.rows()[i], width) }
		return c
	}
	name := func(title string, longest int, of func(api.Summary) string) draw.Column {
		return column(title, draw.Column{Min: min(longest, 16), Max: longest, Left: true}, func(row api.Summary, width int) draw.Line {
			return draw.Plain.Path(of(row), width)
		})
	}
	figure := func(i, spare int) draw.Column {
		return column(figureTitles[i], draw.Column{Min: d.longestFigure[i], Spare: spare}, func(row api.Summary, _ int) draw.Line {
			return draw.Plain.Text(figureOf(row, i))
		})
	}
	return []draw.Column{
		name("DEVICE", d.longestDevice, func(row api.Summary) string { return row.Device }),
		name("METRIC", d.longestMetric, func(row api.Summary) string { return row.Metric }),
		column("SEEN", draw.Column{Min: 14, Left: true}, d.seen),
		figure(0, 1), figure(1, 3), figure(2, 2), figure(3, 3),
		column("READINGS", draw.Column{Min: 11, Spare: 4}, func(row api.Summary, _ int) draw.Line { return draw.Plain.Text(text.Count(row.Count)) }),
	}
}

func (d *devicesScreen) seen(row api.Summary, _ int) draw.Line {
	age := ago(d.hubTime().Sub(row.LastSeen))
	if d.stale(row) {
		return draw.Bad.Text("✕ stale " + age)
	}
	return draw.Good.Text("● " + age)
}

func (d *devicesScreen) drawChart(width, height int) draw.Block {
	f, inner, rows := d.frame(), width-draw.BoxWidth, height-draw.BoxHeight
	steps, during := d.chart.reply.Readings, periods[d.period].long
	body, note := waiting(d.chart.err, inner, rows), ""
	switch {
	case !d.chart.answers(f.request):
	case len(steps) == 0:
		body = draw.Block{draw.Faint.Text("No readings " + during + ".")}.Centre(inner, rows)
	default:
		var count int64
		var stretches []draw.Stretch
		for _, step := range steps {
			count += step.Count
			stretches = append(stretches, draw.Stretch{From: step.Time, To: step.Time.Add(f.step), Low: step.Min, High: step.Max})
		}
		body, note = draw.Activity.Band(stretches, f.from.Local(), f.to, inner, rows), text.Plural(count, "reading")+" "+during
	}
	return draw.Box(f.request.Device+" "+f.request.Metric, note, body, width, height)
}
