package event

import (
	"iter"
	"math"
)

// A series is one metric of one device. Of its readings at one time the first
// received counts, so the order of receipt must survive sealing. It takes no
// column: a reading joins only the newest group of its series, and therefore a
// series' rows always lie in a batch in the order in which they came.

// A Point is a reading of a known series.
type Point struct {
	Time  int64 // Unix milliseconds
	Value float64
}

// HasReadings reports whether the columns Device, Metric and Value are there.
func (b *Batch) HasReadings() bool { return b.readings }

// ReadingGroups yields the groups that hold readings, in order.
func (b *Batch) ReadingGroups() iter.Seq[int] {
	return func(yield func(int) bool) {
		for group := 0; b.readings && group < b.Groups(); group++ {
			if b.IsReading(group) && !yield(group) {
				return
			}
		}
	}
}

// IsReading reports whether a group's events are readings.
func (b *Batch) IsReading(group int) bool {
	return b.readings && b.Kind.Values[group] == uint64(Reading)
}

// Points yields a group's readings in order of receipt. It leaves out values
// that are not finite, which no agent accepts.
func (b *Batch) Points(group int) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for row, end := b.Rows(group); row < end; row++ {
			p := Point{int64(b.Time.Values[row]), math.Float64frombits(b.Value.Values[row])}
			if math.Abs(p.Value) <= math.MaxFloat64 && !yield(p) {
				return
			}
		}
	}
}

func (b *Batch) readingColumns() []*Column { return []*Column{&b.Device, &b.Metric, &b.Value} }

// allowReadings adds the columns of readings, empty, if the batch lacks them.
func (b *Batch) allowReadings() {
	if b.readings {
		return
	}
	b.readings, b.Device.tag, b.Metric.tag, b.Value.tag = true, DeviceTag, MetricTag, ValueTag
	for _, c := range b.readingColumns() {
		c.reset()
	}
}

// padReadings gives the columns of readings a value for every other event too.
func (b *Batch) padReadings(rows int) {
	for _, c := range b.readingColumns() {
		c.pad(lengthOf(c, b.Groups(), rows))
	}
}

// slotOfSeries returns where the newest group of a series is remembered. Places
// in a dictionary are dense, so the golden ratio keeps devices well apart.
func (b *Builder) slotOfSeries(device, metric uint64) *uint32 {
	return b.slot(device*40503 + metric)
}

func (b *Builder) addReading(e *Event) {
	o := &b.open
	o.allowReadings()
	o.padReadings(b.Len())
	device, metric := b.words.placeOfBytes(&o.Device, e.Device), b.words.placeOfBytes(&o.Metric, e.Metric)
	bare := Event{Source: e.Source, Kind: Reading, Position: e.Position, Time: e.Time, Bytes: UnknownBytes}

	slot := b.slotOfSeries(device, metric)
	if int(*slot) >= len(b.shared) || o.Device.Values[*slot] != device || o.Metric.Values[*slot] != metric || !b.shared[*slot].fits(&bare, textsKey{}) {
		*slot = uint32(len(b.shared))
		b.addGroup(&bare, nil, textsKey{})
		o.Device.Values, o.Metric.Values = append(o.Device.Values, device), append(o.Metric.Values, metric)
	}
	b.addRow(*slot, &bare, nil)
	o.Value.Values = append(o.Value.Values, math.Float64bits(e.Value))
}
