package event

// A Tag names a column. Its low bits give the column's shape, so a reader can
// filter, merge and write again a column whose meaning it does not know.
type Tag uint16

const (
	perRow  Tag = 1 << iota // one value an event, rather than one a group
	textual                 // values index a dictionary
	chained                 // stored as differences from the row before

	number Tag = 8 // the step between column numbers
)

// The columns of this version. A number is never used for anything else.
const (
	sizeTag          = 0 * number
	AgentTag         = 1*number | textual
	SourceTag        = 2*number | textual
	KindTag          = 3 * number
	ViewerTag        = 4 * number
	MethodTag        = 5 * number
	HostTag          = 6*number | textual
	FolderTag        = 7*number | textual
	ParamsTag        = 8*number | textual
	UserAgentTag     = 9*number | textual
	ReferrerTag      = 10*number | textual
	CountryTag       = 11*number | textual
	PositionTag      = 12*number | perRow | chained
	TimeTag          = 13*number | perRow | chained
	FileTag          = 14*number | perRow | textual | chained
	StatusTag        = 15*number | perRow
	BytesTag         = 16*number | perRow
	CMCDTag          = 17*number | perRow | textual
	UserTag          = 23 * number
	UserIsViewerTag  = 24 * number
	DurationTag      = 25*number | perRow
	LogTag           = 26 * number
	RepeatTag        = 27*number | perRow
	knownColumnCount = 23 // those that every batch has

	// Only a batch with readings has these. The last two exist only in its stored form.
	DeviceTag = 18*number | textual
	MetricTag = 19*number | textual
	ValueTag  = 20*number | perRow
	placesTag = 21 * number
	digitsTag = 22*number | perRow | chained
)

// A Column holds one field of every group or every row of a batch.
type Column struct {
	Values []uint64
	// Dict holds a text column's distinct values, the empty one first. They
	// share memory: clone one before keeping it for long.
	Dict []string

	tag Tag
}

// Text returns a text column's value for the i'th group or row.
func (c *Column) Text(i int) string { return c.Dict[c.Values[i]] }

// reset empties the column and keeps its memory.
func (c *Column) reset() {
	c.Values = c.Values[:0]
	clear(c.Dict)
	c.Dict = c.Dict[:0]
	if c.tag&textual != 0 {
		c.Dict = append(c.Dict, "")
	}
}

// pad adds zeros, which stand for "absent", until the column has n values.
func (c *Column) pad(n int) {
	c.Values = append(c.Values, make([]uint64, n-len(c.Values))...)
}
