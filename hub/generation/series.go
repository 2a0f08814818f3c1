package generation

import (
	"iter"
	"sort"
	"strings"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/flat"
)

// A SeriesName is a device and one of its metrics. Names sort by device, then metric.
type SeriesName string

// No agent accepts a name that holds the separator.
const separator = "\x00"

// NameSeries returns the name of a device's metric.
func NameSeries(device, metric string) SeriesName { return SeriesName(device + separator + metric) }

// Split returns the device and the metric.
func (n SeriesName) Split() (device, metric string) {
	device, metric, _ = strings.Cut(string(n), separator)
	return device, metric
}

// Matches reports whether the series is of a device and a metric. An empty one is no condition.
func (n SeriesName) Matches(device, metric string) bool {
	ownDevice, ownMetric := n.Split()
	return (device == "" || device == ownDevice) && (metric == "" || metric == ownMetric)
}

const blockPoints = 512

// A block spares a question over a long range from reading every point.
type block struct {
	points  [blockPoints]event.Point
	summary Summary
}

// A seriesPlace says where in their section a series' blocks start. The points that fill no block follow them.
type seriesPlace struct{ start, points int64 }

// A Series holds the readings of one device and metric, by time, one at each.
type Series struct {
	blocks []block
	rest   []event.Point
}

// SeriesOf returns a Series of points that are in order of time.
func SeriesOf(points []event.Point) Series { return Series{rest: points} }

// Len returns the number of readings.
func (s Series) Len() int { return len(s.blocks)*blockPoints + len(s.rest) }

// At returns the i'th reading.
func (s Series) At(i int) event.Point {
	if b := i / blockPoints; b < len(s.blocks) {
		return s.blocks[b].points[i%blockPoints]
	}
	return s.rest[i-len(s.blocks)*blockPoints]
}

// Before returns the number of readings before an instant.
func (s Series) Before(instant int64) int {
	n := s.Len()
	if n == 0 || s.At(n-1).Time < instant {
		return n
	}
	return sort.Search(n, func(i int) bool { return s.At(i).Time >= instant })
}

// Has reports whether there is a reading at an instant.
func (s Series) Has(instant int64) bool {
	i := s.Before(instant)
	return i < s.Len() && s.At(i).Time == instant
}

// Within returns the half-open range of the readings in a span.
func (s Series) Within(span Span) (from, to int) {
	return s.Before(span.From.Millis()), s.Before(span.To.Millis())
}

// Extent returns the part of a span from its first reading to its last, which is empty if it has none.
func (s Series) Extent(span Span) Span {
	from, to := s.Within(span)
	if from >= to {
		return Span{}
	}
	return Span{MinuteOf(s.At(from).Time), MinuteOf(s.At(to-1).Time) + 1}
}

// Summarise adds the readings in a span to a summary.
func (s Series) Summarise(into *Summary, span Span) {
	from, to := s.Within(span)
	blocked := len(s.blocks) * blockPoints
	for from < min(to, blocked) {
		b := &s.blocks[from/blockPoints]
		points := b.points[from%blockPoints:]
		if points = points[:min(len(points), to-from)]; len(points) == blockPoints {
			into.merge(&b.summary)
		} else {
			into.Add(points)
		}
		from += len(points)
	}
	if from < to {
		into.Add(s.rest[from-blocked : to-blocked])
	}
}

// Series returns the readings of a series, which has none if it is unknown.
func (g *Generation) Series(name SeriesName) Series {
	if i := g.seriesNames.find(string(name)); i >= 0 {
		return g.seriesAt(i)
	}
	return Series{}
}

// AllSeries yields the series that match a device and a metric, by name.
func (g *Generation) AllSeries(device, metric string) iter.Seq2[SeriesName, Series] {
	return func(yield func(SeriesName, Series) bool) {
		for i := g.seriesNames.before(device); i < g.seriesNames.len(); i++ {
			name := SeriesName(g.seriesNames.at(uint32(i)))
			if !name.Matches(device, "") || name.Matches("", metric) && !yield(name, g.seriesAt(i)) {
				return
			}
		}
	}
}

func (g *Generation) seriesAt(i int) Series {
	place := g.seriesPlaces[i]
	data := g.points[place.start:]
	blocks := flat.Records[block](data[:int(place.points/blockPoints)*flat.Size[block]()])
	return Series{blocks, flat.Records[event.Point](data[len(flat.Bytes(blocks)):])[:place.points%blockPoints]}
}

// A seriesWriter is the part of a Writer that gathers readings into blocks.
type seriesWriter struct {
	names   []string
	places  []seriesPlace
	current *seriesPlace
	open    []block // one, of which filled points are in use
	filled  int
	size    int64
}

// ExpectSeries gives the sorted names of the series that AddPoint will index.
func (w *Writer) ExpectSeries(names []string) {
	w.series = seriesWriter{names: names, places: make([]seriesPlace, len(names)), open: make([]block, 1)}
}

// AddPoint appends a reading. Those of a series come together, in order of time.
func (w *Writer) AddPoint(series uint32, p event.Point) {
	s := &w.series
	if place := &s.places[series]; place != s.current {
		w.endSeries()
		s.current, place.start = place, s.size
	}
	open := &s.open[0]
	open.points[s.filled] = p
	s.current.points++
	w.trailer.Readings++
	if s.filled++; s.filled == blockPoints {
		open.summary = Summary{}
		open.summary.Add(open.points[:])
		w.writePoints(flat.Bytes(s.open))
	}
}

func (w *Writer) endSeries() {
	if s := &w.series; s.filled > 0 {
		w.writePoints(flat.Bytes(s.open[0].points[:s.filled]))
	}
}

func (w *Writer) writePoints(data []byte) {
	add(w, pointsSection, data)
	w.series.size, w.series.filled = w.series.size+int64(len(data)), 0
}
