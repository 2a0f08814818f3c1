package generation

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/viewtally/viewtally/internal/flat"
	"github.com/viewtally/viewtally/internal/naming"
)

// A Generation is an open file of exact views. It is safe for concurrent use.
// The tables and bytes that it returns are valid until the last Release. The
// zero Generation has no views and needs no Release.
type Generation struct {
	Stamp
	// Views are by viewer, then video, then time.
	Views []View
	// Evidence is what naming and joining went by.
	Evidence Evidence

	traits          []Traits
	byTime, byVideo []uint32 // indexes of Views
	videoStarts     []uint32 // in byVideo
	recent          []uint32
	blocks          blockTables
	figures         []Figures
	failures        []Failure
	ids, texts      stringTable

	points       []byte // of all series
	seriesPlaces []seriesPlace
	seriesNames  stringTable

	tallies tallyCache
	data    mmap.MMap
	holders atomic.Int64
}

type stringTable struct {
	ends []uint64
	data []byte
}

func (t stringTable) len() int           { return max(len(t.ends)-1, 0) }
func (t stringTable) at(i uint32) []byte { return t.data[t.ends[i]:t.ends[i+1]] }

// Open maps and checks the generation at path. The caller must Release it.
// The error may wrap envelope.ErrDamaged or ErrNewer.
func Open(path string) (*Generation, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	g := &Generation{}
	g.holders.Store(1)
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		if g.data, err = mmap.Map(file, mmap.RDONLY, 0); err != nil {
			return nil, fmt.Errorf("map %s: %w", path, err)
		}
	}
	if err := g.read(); err != nil {
		g.Release()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

func (g *Generation) read() error {
	payload, err := format.Open(g.data)
	if err != nil {
		return err
	}
	t, err := readTrailer(payload)
	if err != nil {
		return format.Damaged(err)
	}
	var sections [sectionCount][]byte
	for s, extent := range t.Sections {
		if extent.Start%alignment != 0 || extent.Start < 0 || extent.End > int64(len(g.data)) {
			return format.Damaged(errors.New("a table lies outside it"))
		}
		sections[s] = g.data[min(extent.Start, max(extent.End, 0)):max(extent.End, 0)]
	}
	g.Stamp = t.Stamp
	g.traits = flat.Records[Traits](sections[traitsSection])
	g.Views = flat.Records[View](sections[viewsSection])
	g.byTime = flat.Records[uint32](sections[byTimeSection])
	g.blocks = blockTables{
		flat.Records[blockStart](sections[blockStartsSection]),
		flat.Records[subtotal](sections[subtotalsSection]),
		flat.Records[comeback](sections[comebacksSection]),
	}
	g.byVideo = flat.Records[uint32](sections[byVideoSection])
	g.videoStarts = flat.Records[uint32](sections[videoStartsSection])
	g.recent = flat.Records[uint32](sections[recentSection])
	g.figures = flat.Records[Figures](sections[figuresSection])
	g.failures = flat.Records[Failure](sections[failuresSection])
	g.ids = stringTable{flat.Records[uint64](sections[idEndsSection]), sections[idsSection]}
	g.texts = stringTable{flat.Records[uint64](sections[textEndsSection]), sections[textsSection]}
	g.points, g.seriesPlaces = sections[pointsSection], flat.Records[seriesPlace](sections[seriesPlacesSection])
	g.seriesNames = stringTable{flat.Records[uint64](sections[seriesNameEndsSection]), sections[seriesNamesSection]}
	if g.Method != Method {
		return nil // its views can be served, but what they went by is of no use to this code
	}
	g.Evidence = Evidence{
		ids:       g.ids,
		steps:     flat.Records[Step](sections[stepsSection]),
		ranks:     flat.Records[uint32](sections[ranksSection]),
		meanings:  flat.Records[naming.Meaning](sections[meaningsSection]),
		signIns:   flat.Records[SignIn](sections[signInsSection]),
		transfers: flat.Records[Transfer](sections[transfersSection]),
	}
	if err := json.Unmarshal(sections[lessonsSection], &g.Evidence.Lessons); err != nil {
		return format.Damaged(err)
	}
	return nil
}

func readTrailer(payload []byte) (t trailer, err error) {
	end := len(payload) - 4
	if end < 0 || int64(binary.LittleEndian.Uint32(payload[end:])) > int64(end) {
		return t, errors.New("it has no trailer")
	}
	return t, json.Unmarshal(payload[end-int(binary.LittleEndian.Uint32(payload[end:])):end], &t)
}

// Hold keeps the generation open until a matching Release. The caller must
// know that some holder has yet to release it.
func (g *Generation) Hold() { g.holders.Add(1) }

// Release ends one hold. The last unmaps the file. It does nothing for nil.
func (g *Generation) Release() {
	if g != nil && g.holders.Add(-1) == 0 && g.data != nil {
		_ = g.data.Unmap() // fails only for memory that is not mapped
	}
}
