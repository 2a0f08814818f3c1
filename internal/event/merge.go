package event

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// Append copies every event of a batch, unknown columns included, joining its
// groups to equal ones already gathered. Do not mix it with Add between resets.
func (b *Builder) Append(batch *Batch) {
	if b.recent == nil {
		b.Reset()
	}
	o := &b.open
	groups, rows := o.Groups(), b.Len()
	for _, c := range batch.columns()[1:] {
		if slices.Contains(batch.unknown, c) && !c.used() {
			continue
		}
		to := o.column(c.tag)
		to.pad(lengthOf(to, groups, rows))
		b.appendColumn(to, c)
	}
	var shared []*Column
	for _, c := range o.columns()[1:] {
		c.pad(lengthOf(c, groups+batch.Groups(), rows+batch.Len()))
		if c.tag&perRow == 0 {
			shared = append(shared, c)
		}
	}

	// The new groups now follow the old ones. Keep those that have no twin.
	for group, size := range batch.size.Values {
		added := groups + group
		slot := b.slot(xxh3.HashString(o.Folder.Text(added)) ^ o.Viewer.Values[added] ^ o.User.Values[added] ^ o.Source.Values[added])
		if o.IsReading(added) {
			slot = b.slotOfSeries(o.Device.Values[added], o.Metric.Values[added])
		}
		if int(*slot) >= o.Groups() || !sameGroup(shared, int(*slot), added) {
			*slot = uint32(o.Groups())
			o.size.Values = append(o.size.Values, 0)
			for _, c := range shared {
				c.Values[*slot] = c.Values[added]
			}
		}
		o.size.Values[*slot] += size
		for range size {
			b.groupOf = append(b.groupOf, *slot)
		}
	}
	for _, c := range shared {
		c.Values = c.Values[:o.Groups()]
	}
}

// Without returns a copy of the batch that lacks the marked rows and their texts.
func (b *Batch) Without(rows []bool) *Batch {
	rest := new(Batch)
	rest.reset()
	for _, from := range b.columns() {
		to := rest.column(from.tag)
		to.Values, to.Dict = slices.Clone(from.Values), slices.Clone(from.Dict)
	}
	rest.index()
	rest.Drop(rows)

	var compact Builder
	compact.Append(rest)
	compact.Build(rest)
	return rest
}

func (b *Builder) appendColumn(to, from *Column) {
	start := len(to.Values)
	to.Values = append(to.Values, from.Values...)
	if len(from.Dict) <= 1 {
		return
	}
	// Only words in use are copied, so nothing of a dropped row stays behind.
	places := make([]uint64, len(from.Dict))
	for i, word := range from.Values {
		if places[word] == 0 {
			places[word] = b.words.placeOf(to, from.Dict[word])
		}
		to.Values[start+i] = places[word]
	}
}

func sameGroup(shared []*Column, a, b int) bool {
	return !slices.ContainsFunc(shared, func(c *Column) bool { return c.Values[a] != c.Values[b] })
}

// lengthOf returns how many values c has in a batch of the given size.
func lengthOf(c *Column, groups, rows int) int {
	if c.tag&perRow != 0 {
		return rows
	}
	return groups
}
