package event

import (
	"iter"
	"math"
	"slices"
)

// A Batch holds events in groups. The events of a group, its rows, lie side by
// side and share what stays the same while one viewer plays one video, so that
// it is stored and judged once. The zero Batch is empty and ready for Decode.
type Batch struct {
	// One value a group.
	Agent, Source, Kind, Viewer, Method                Column
	Host, Folder, Params, UserAgent, Referrer, Country Column
	User, UserIsViewer                                 Column // the second is 0 or 1
	Log                                                Column

	// One value a row. Folder and File together are the path. Bytes is one
	// more than the response's size, so that zero stands for unknown.
	Position, Time, File, Status, Bytes, CMCD, Duration Column
	// Repeat is set by the hub. It is not 0 for a request that another source had
	// given already, which is stored and never counted.
	Repeat Column

	// Only if HasReadings. Device and Metric have one value a group, and Value
	// the bits of a float64 for each row.
	Device, Metric, Value Column

	// Number says which of several batches was received first. It is not stored.
	Number uint64

	size     Column // rows in each group
	starts   []int  // each group's first row, then the number of rows
	readings bool
	unknown  []*Column
}

// Len returns the number of events.
func (b *Batch) Len() int {
	if len(b.starts) == 0 {
		return 0
	}
	return b.starts[len(b.starts)-1]
}

// Groups returns the number of groups.
func (b *Batch) Groups() int { return len(b.size.Values) }

// Rows returns the half-open range of a group's rows.
func (b *Batch) Rows(group int) (from, to int) { return b.starts[group], b.starts[group+1] }

// SourceOf returns the source of a group's events.
func (b *Batch) SourceOf(group int) (source Source) {
	copy(source[:], b.Source.Text(group))
	return source
}

// SetAgent says who sent every event, whatever the batch itself claimed.
func (b *Batch) SetAgent(name string) {
	b.Agent.Dict = append(b.Agent.Dict[:0], "", name)
	for group := range b.Agent.Values {
		b.Agent.Values[group] = 1
	}
}

// Extents sums up the batch's identities, one Extent a source.
func (b *Batch) Extents() []Extent {
	extents := make([]Extent, len(b.Source.Dict))
	for group := range b.Groups() {
		from, to := b.Rows(group)
		positions := b.Position.Values[from:to]
		extent := &extents[b.Source.Values[group]]
		if extent.Count == 0 {
			*extent = Extent{Source: b.SourceOf(group), First: positions[0]}
		}
		extent.First = min(extent.First, slices.Min(positions))
		extent.Last = max(extent.Last, slices.Max(positions))
		extent.Count += uint64(len(positions))
	}
	return slices.DeleteFunc(extents, func(e Extent) bool { return e.Count == 0 })
}

// Drop removes the rows that are marked, and the groups that this empties.
// A nil mask marks none.
func (b *Batch) Drop(rows []bool) {
	if !slices.Contains(rows, true) {
		return
	}
	groups := make([]bool, b.Groups())
	for group := range groups {
		from, to := b.Rows(group)
		for _, dropped := range rows[from:to] {
			if dropped {
				b.size.Values[group]--
			}
		}
		groups[group] = b.size.Values[group] == 0
	}
	for _, c := range b.columns() {
		dropped := groups
		if c.tag&perRow != 0 {
			dropped = rows
		}
		kept := c.Values[:0]
		for i, value := range c.Values {
			if !dropped[i] {
				kept = append(kept, value)
			}
		}
		c.Values = kept
	}
	b.index()
}

// Events yields each event with its agent. It allocates for each, so code that
// must be fast reads the columns instead.
func (b *Batch) Events() iter.Seq2[string, Event] {
	return func(yield func(string, Event) bool) {
		for group := range b.Groups() {
			e := Event{
				Source:       b.SourceOf(group),
				Log:          uint32(b.Log.Values[group]),
				Kind:         Kind(b.Kind.Values[group]),
				Viewer:       b.Viewer.Values[group],
				User:         b.User.Values[group],
				UserIsViewer: b.UserIsViewer.Values[group] != 0,
				Method:       Method(b.Method.Values[group]),
				Host:         []byte(b.Host.Text(group)),
				Params:       []byte(b.Params.Text(group)),
				UserAgent:    []byte(b.UserAgent.Text(group)),
				Referrer:     []byte(b.Referrer.Text(group)),
				Country:      []byte(b.Country.Text(group)),
			}
			if b.IsReading(group) {
				e.Device, e.Metric = []byte(b.Device.Text(group)), []byte(b.Metric.Text(group))
			}
			for row, end := b.Rows(group); row < end; row++ {
				if b.IsReading(group) {
					e.Value = math.Float64frombits(b.Value.Values[row])
				}
				e.Position = b.Position.Values[row]
				e.Time = int64(b.Time.Values[row])
				e.Path = []byte(b.Folder.Text(group) + b.File.Text(row))
				e.Status = uint16(b.Status.Values[row])
				e.Bytes = int64(b.Bytes.Values[row]) - 1
				e.Duration = Duration(b.Duration.Values[row])
				e.CMCD = []byte(b.CMCD.Text(row))
				if !yield(b.Agent.Text(group), e) {
					return
				}
			}
		}
	}
}

var knownTags = [knownColumnCount]Tag{
	sizeTag, AgentTag, SourceTag, KindTag, ViewerTag, MethodTag,
	HostTag, FolderTag, ParamsTag, UserAgentTag, ReferrerTag, CountryTag,
	PositionTag, TimeTag, FileTag, StatusTag, BytesTag, CMCDTag,
	UserTag, UserIsViewerTag, DurationTag, LogTag, RepeatTag,
}

// known returns this version's columns in the order of knownTags.
func (b *Batch) known() [knownColumnCount]*Column {
	return [...]*Column{
		&b.size, &b.Agent, &b.Source, &b.Kind, &b.Viewer, &b.Method,
		&b.Host, &b.Folder, &b.Params, &b.UserAgent, &b.Referrer, &b.Country,
		&b.Position, &b.Time, &b.File, &b.Status, &b.Bytes, &b.CMCD,
		&b.User, &b.UserIsViewer, &b.Duration, &b.Log, &b.Repeat,
	}
}

func (b *Batch) columns() []*Column {
	known := b.known()
	if b.readings {
		return slices.Concat(known[:], b.readingColumns(), b.unknown)
	}
	return append(known[:], b.unknown...)
}

// column returns the column with a tag, adding it if the batch lacks it.
func (b *Batch) column(tag Tag) *Column {
	if i := slices.Index(knownTags[:], tag); i >= 0 {
		return b.known()[i]
	}
	if i := slices.Index([]Tag{DeviceTag, MetricTag, ValueTag}, tag); i >= 0 {
		b.allowReadings()
		return b.readingColumns()[i]
	}
	for _, c := range b.unknown {
		if c.tag == tag {
			return c
		}
	}
	c := &Column{tag: tag}
	c.reset()
	b.unknown = append(b.unknown, c)
	return c
}

// reset empties the batch and keeps its memory.
func (b *Batch) reset() {
	for i, c := range b.known() {
		c.tag = knownTags[i]
		c.reset()
	}
	b.starts, b.readings, b.unknown = b.starts[:0], false, nil
}

// index works out where each group starts.
func (b *Batch) index() {
	b.starts = append(b.starts[:0], 0)
	row := 0
	for _, size := range b.size.Values {
		row += int(size)
		b.starts = append(b.starts, row)
	}
}
