package generation

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/flat"
)

var format = envelope.Format{Name: "generation", Magic: "VTg", Version: 1}

// A section is one table of the file. They are written in this order.
type section int

const (
	claimsSection section = iota
	looseSection
	viewsSection
	pointsSection
	byTimeSection
	byVideoSection
	videoStartsSection
	gistsSection
	recentSection
	figuresSection
	failuresSection
	idEndsSection
	idsSection
	textEndsSection
	textsSection
	seriesPlacesSection
	seriesNameEndsSection
	seriesNamesSection
	sectionCount
)

const alignment = 8

// The trailer ends the file, followed by its own length.
type trailer struct {
	Stamp
	Sections [sectionCount]struct{ Start, End int64 } `json:"sections"`
}

// RecentWindow is how long before a recount a view must have been active to be in Recent.
const RecentWindow = 2 * time.Minute

// A Writer streams a generation to a file. Call AddClaims, AddLoose, AddViews
// and AddPoint in that order, then Finish. It holds 40 bytes a view in memory.
type Writer struct {
	path    string
	file    *os.File
	out     *bufio.Writer
	size    int64
	sum     uint32
	trailer trailer
	section section

	ids, texts []string
	figures    []Figures
	minutes    []uint64 // a flat.Key for each view
	gists      []gist
	recent     []uint32
	series     seriesWriter
}

// Create starts a generation whose records index the given ids, which are
// sorted, and texts. The file appears at path only when it is whole.
func Create(path string, stamp Stamp, ids, texts []string) (*Writer, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "*"+partialSuffix)
	if err != nil {
		return nil, fmt.Errorf("write generation: %w", err)
	}
	w := &Writer{
		path: path, file: file, out: bufio.NewWriterSize(file, 256<<10), trailer: trailer{Stamp: stamp},
		ids: ids, texts: texts, figures: make([]Figures, len(ids)),
	}
	w.write(format.Begin(nil))
	w.align()
	w.trailer.Sections[0].Start = w.size
	return w, nil
}

// AddClaims appends claims, none of which may overlap another with its key.
func (w *Writer) AddClaims(claims []Naming) { add(w, claimsSection, claims) }

// AddLoose appends stretches of loose requests.
func (w *Writer) AddLoose(stretches []Naming) { add(w, looseSection, stretches) }

// AddViews appends views.
func (w *Writer) AddViews(views []View) {
	add(w, viewsSection, views)
	recently := w.trailer.Created.Add(-RecentWindow).UnixMilli()
	for i := range views {
		view, index := &views[i], len(w.gists)
		w.figures[view.Video].add(view.gist(), AllTime.From)
		w.minutes = append(w.minutes, flat.Key(uint32(MinuteOf(view.First)), index))
		w.gists = append(w.gists, view.gist())
		if view.Last >= recently {
			w.recent = append(w.recent, uint32(index))
		}
	}
}

// Finish writes the failures and the indexes, and opens the generation.
func (w *Writer) Finish(failures []Failure) (*Generation, error) {
	if uint64(len(w.gists)) > math.MaxUint32 {
		return nil, errors.New("a generation holds at most 4,294,967,295 views")
	}
	w.endSeries()
	w.addGists(w.addIndexes())
	add(w, recentSection, w.recent)
	add(w, figuresSection, w.figures)
	add(w, failuresSection, failures)
	w.addStrings(idEndsSection, w.ids)
	w.addStrings(textEndsSection, w.texts)
	add(w, seriesPlacesSection, w.series.places)
	w.addStrings(seriesNameEndsSection, w.series.names)

	w.trailer.ViewCount, w.trailer.Took = int64(len(w.gists)), time.Since(w.trailer.Created)
	for _, figures := range w.figures {
		w.trailer.Videos += min(figures.Views, 1)
	}
	encoded, err := json.Marshal(w.trailer)
	w.write(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))))
	w.write(binary.LittleEndian.AppendUint32(nil, w.sum))
	if err = errors.Join(err, w.out.Flush(), w.file.Close()); err == nil {
		err = os.Rename(w.file.Name(), w.path)
	}
	if err != nil {
		return nil, fmt.Errorf("write generation: %w", err)
	}
	return Open(w.path)
}

// Discard removes what was written, unless Finish succeeded.
func (w *Writer) Discard() {
	w.file.Close()
	os.Remove(w.file.Name())
}

// addIndexes returns the views' indexes by time.
func (w *Writer) addIndexes() []uint32 {
	keys, spare := flat.SortKeys(w.minutes, nil)
	if cap(spare) < len(keys) {
		spare = make([]uint64, len(keys))
	}
	indexes := flat.Records[uint32](flat.Bytes(spare[:len(keys)]))
	byTime, byVideo := indexes[:len(keys)], indexes[len(keys):]

	starts := make([]uint32, len(w.ids)+2)
	for video, figures := range w.figures {
		starts[video+2] = starts[video+1] + uint32(figures.Views)
	}
	next := starts[1:] // each ends up as the start of the video after it
	for i, key := range keys {
		index := uint32(key)
		video := w.gists[index].video
		byTime[i], byVideo[next[video]] = index, index
		next[video]++
	}
	add(w, byTimeSection, byTime)
	add(w, byVideoSection, byVideo)
	add(w, videoStartsSection, starts[:len(w.ids)+1])
	return byTime
}

// addGists writes the gists in order of time. To read them back from the file
// instead would jump all over it, which thrashes where memory is short.
func (w *Writer) addGists(byTime []uint32) {
	ordered := make([]gist, 0, 4096)
	for indexes := range slices.Chunk(byTime, cap(ordered)) {
		ordered = ordered[:0]
		for _, index := range indexes {
			ordered = append(ordered, w.gists[index])
		}
		add(w, gistsSection, ordered)
	}
}

// addStrings writes where each string ends, and then the strings.
func (w *Writer) addStrings(s section, strings []string) {
	ends := make([]uint64, 1, len(strings)+1)
	var joined []byte
	for _, str := range strings {
		joined = append(joined, str...)
		ends = append(ends, uint64(len(joined)))
	}
	add(w, s, ends)
	add(w, s+1, joined)
}

func add[T any](w *Writer, s section, records []T) {
	for w.section < s {
		w.section++
		w.align()
		w.trailer.Sections[w.section].Start = w.size
	}
	w.write(flat.Bytes(records))
	w.trailer.Sections[s].End = w.size
}

func (w *Writer) align() { w.write(make([]byte, -w.size&(alignment-1))) }

func (w *Writer) write(data []byte) {
	_, _ = w.out.Write(data) // the error stays for Flush
	w.size += int64(len(data))
	w.sum = envelope.Extend(w.sum, data)
}
