package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/flat"
	"github.com/viewtally/viewtally/internal/naming"
)

// A count of some of the events can be merged into a count of the others. It
// sets all its records aside, and the other reads them as it does its own. They
// are followed by their contents, and then by the stretch where those lie. This
// only passes between hubs of one version.
type contents struct {
	IDs, Texts, Series      []string     // by number
	Uses                    []naming.Use // by the number of an id
	Views, Manifests, Loose spillIndex
	Samples                 []stretch
}

// partMemory is small, since a part gains nothing by holding its runs.
const partMemory = 16 << 20

// NewPart starts a count that ends with Export instead of Finish, and that
// writes to to all along. The caller must Close it.
func NewPart(options Options, to io.Writer) *Count {
	options.Memory = cmp.Or(options.Memory, partMemory)
	c := New(options)
	c.aside.out = bufio.NewWriterSize(to, asideBuffer)
	return c
}

// Export writes the rest of a part.
func (c *Count) Export() (err error) {
	all := contents{IDs: c.ids.words, Texts: c.texts.words, Series: c.series.words, Uses: make([]naming.Use, len(c.ids.words))}
	for n, w := range c.workers {
		err = errors.Join(err, c.views.spill(c.views.hands[n]), c.manifests.spill(c.manifests.hands[n]), c.loose.spill(c.loose.hands[n]), w.sampler.spill())
		all.Samples = append(all.Samples, w.sampler.spilled...)
		for id, use := range w.uses {
			all.Uses[id] |= use
		}
	}
	all.Views, all.Manifests, all.Loose = c.views.spilled[0].spillIndex, c.manifests.spilled[0].spillIndex, c.loose.spilled[0].spillIndex
	var encoded bytes.Buffer
	if err = errors.Join(err, gob.NewEncoder(&encoded).Encode(all)); err != nil {
		return err
	}
	return c.aside.use(func() { c.aside.put(flat.Bytes([]stretch{c.aside.put(encoded.Bytes())})) })
}

// Merge adds what a part under the same rules has written, which must stay
// readable until Finish returns. No Add may be running.
func (c *Count) Merge(part *io.SectionReader) error {
	all, err := readContents(part)
	if err != nil {
		return fmt.Errorf("merge a count: %w", err)
	}
	ids, texts, series := c.ids.numbers(all.IDs), c.texts.numbers(all.Texts), c.series.numbers(all.Series)
	adopt := func(run *generation.Run) {
		run.Video = ids[run.Video]
		for label, number := range &run.Labels {
			run.Labels[label] = texts[number]
		}
	}
	c.views.spilled = append(c.views.spilled, &spilled[generation.Run]{all.Views, part, adopt})
	c.loose.spilled = append(c.loose.spilled, &spilled[looseRun]{all.Loose, part, func(run *looseRun) { adopt(&run.Run) }})
	c.manifests.spilled = append(c.manifests.spilled, &spilled[generation.Step]{all.Manifests, part, func(s *generation.Step) { s.Path = ids[s.Path] }})
	for id, use := range all.Uses {
		c.workers[0].noteUse(ids[id], use)
	}
	for _, pile := range all.Samples {
		if err := c.workers[0].sampler.adopt(part, pile, series); err != nil {
			return fmt.Errorf("merge a count: %w", err)
		}
	}
	return nil
}

func readContents(part *io.SectionReader) (all contents, err error) {
	var place stretch
	size := int64(flat.Size[stretch]())
	if err := binary.Read(io.NewSectionReader(part, part.Size()-size, size), binary.NativeEndian, &place); err != nil {
		return all, err
	}
	if place.Offset+int64(place.Bytes)+size != part.Size() {
		return all, envelope.ErrDamaged
	}
	encoded := make([]byte, place.Bytes)
	if err := place.fetch(part, encoded); err != nil {
		return all, err
	}
	return all, gob.NewDecoder(bytes.NewReader(encoded)).Decode(&all)
}
