package batch

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/flat"
)

// A count of some of the events can be exported, and merged into a count of the
// others. It goes as frames, each a table after its kind and length, and only
// between hubs of one version.

type frameKind uint32

// The words come first, since the records index them.
const (
	idsFrame frameKind = iota
	textsFrame
	seriesFrame
	claimsFrame
	looseFrame
	viewsFrame
	samplesFrame
)

type frameHeader struct {
	Kind     frameKind
	Checksum uint32
	Length   uint64
}

func writeFrame[T any](out *bufio.Writer, kind frameKind, table []T) {
	data := flat.Bytes(table)
	// An error stays for Flush.
	_ = binary.Write(out, binary.LittleEndian, frameHeader{kind, envelope.Extend(0, data), uint64(len(data))})
	_, _ = out.Write(data)
}

func framesOf[T any](out *bufio.Writer, kind frameKind) func([]T) {
	return func(table []T) { writeFrame(out, kind, table) }
}

// Export takes the place of Finish. It writes runs that are sorted and joined as far as these events allow.
func (c *Count) Export(ctx context.Context, to io.Writer) error {
	out, r, series := bufio.NewWriterSize(to, 256<<10), newReducer(c, c.ids.sort(), c.texts.sort()), c.series.sort()
	for kind, words := range [][]string{idsFrame: r.ids.words, textsFrame: r.texts.words, seriesFrame: series.words} {
		var data []byte
		for _, word := range words {
			data = envelope.AppendBytes(data, word)
		}
		writeFrame(out, frameKind(kind), data)
	}
	return errors.Join(
		inOrder(ctx, c.options.Workers, r.joinClaims, framesOf[generation.Naming](out, claimsFrame)),
		inOrder(ctx, c.options.Workers, r.rankLooseRuns, framesOf[looseRun](out, looseFrame)),
		inOrder(ctx, c.options.Workers, r.joinViews, framesOf[generation.View](out, viewsFrame)),
		c.exportSamples(out, series),
		out.Flush(),
	)
}

// rankLooseRuns appends a partition's loose runs, which only all claims together can name.
func (r *reducer) rankLooseRuns(worker, partition int, out []looseRun) ([]looseRun, error) {
	runs, err := r.loose.read(partition, &r.desks[worker].loose, func(run *looseRun) { r.rank(&run.View) },
		func(a, b *looseRun) int { return cmp.Compare(a.Viewer, b.Viewer) })
	for _, run := range runs {
		out = append(out, *run)
	}
	return out, err
}

func (c *Count) exportSamples(out *bufio.Writer, series ranking) error {
	for _, w := range c.workers {
		piles, err := w.sampler.cursors()
		for _, pile := range piles {
			for ; len(pile.next) > 0 && err == nil; err = pile.refill() {
				for i := range pile.next {
					pile.next[i].series = series.ranks[pile.next[i].series]
				}
				writeFrame(out, samplesFrame, pile.next)
				pile.next = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A merger deals an exported count into another, under that one's numbers.
type merger struct {
	*Count
	numbers [seriesFrame + 1][]uint32
}

// Merge adds what another count, under the same rules, has exported. No Add may be running.
func (c *Count) Merge(from io.Reader) error {
	m, in := merger{Count: c}, bufio.NewReader(from)
	var aligned []uint64
	for {
		var header frameHeader
		if err := binary.Read(in, binary.LittleEndian, &header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("merge a count: %w", err)
		}
		words := int(header.Length/8) + 1
		aligned = slices.Grow(aligned[:0], words)[:words]
		data := flat.Bytes(aligned)[:header.Length]
		if _, err := io.ReadFull(in, data); err != nil || envelope.Extend(0, data) != header.Checksum {
			return fmt.Errorf("merge a count: %w", cmp.Or(err, envelope.ErrDamaged))
		}
		if err := errors.Join(m.take(header.Kind, data), c.spill(0)); err != nil {
			return err
		}
	}
}

func (m *merger) take(kind frameKind, data []byte) error {
	switch kind {
	case idsFrame, textsFrame, seriesFrame:
		into := [...]*dictionary{idsFrame: m.ids, textsFrame: m.texts, seriesFrame: m.series}[kind]
		for r := envelope.NewReader(data); len(r.Rest()) > 0 && r.Err() == nil; {
			word := string(r.Bytes())
			m.numbers[kind] = append(m.numbers[kind], into.number(word, xxh3.HashString(word)))
		}
	case claimsFrame:
		for _, claim := range flat.Records[generation.Naming](data) {
			claim.Video = m.numbers[idsFrame][claim.Video]
			*m.claims.next(0, claim.Viewer) = claim
		}
	case looseFrame:
		for _, run := range flat.Records[looseRun](data) {
			m.renumber(&run.View)
			*m.loose.next(0, run.Viewer) = run
		}
	case viewsFrame:
		for _, run := range flat.Records[generation.View](data) {
			m.renumber(&run)
			*m.views.next(0, run.Viewer) = run
		}
	case samplesFrame:
		s := m.workers[0].sampler
		for _, next := range flat.Records[sample](data) {
			next.series = m.numbers[seriesFrame][next.series]
			s.held = append(s.held, next)
		}
		if len(s.held) > s.budget {
			return s.spill()
		}
	}
	return nil
}

func (m *merger) renumber(run *generation.View) {
	run.Video = m.numbers[idsFrame][run.Video]
	for label, rank := range &run.Labels {
		run.Labels[label] = m.numbers[textsFrame][rank]
	}
}
