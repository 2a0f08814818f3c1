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
	"github.com/viewtally/viewtally/internal/naming"
)

var format = envelope.Format{Name: "generation", Magic: "VTg", Version: 1}

// A section is one table of the file. The values are stored.
type section int

const (
	stepsSection section = iota
	viewsSection
	pointsSection
	traitsSection
	subtotalsSection
	comebacksSection
	blockStartsSection
	byTimeSection
	byVideoSection
	videoStartsSection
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
	ranksSection
	meaningsSection
	lessonsSection
	signInsSection
	transfersSection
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

// A Writer streams a generation to a file. Call AddSteps, SetNames, AddSignIns, ExpectViews,
// AddViews and AddPoint in that order, then Finish. It holds 40 bytes a view in memory.
type Writer struct {
	path    string
	file    *os.File
	out     *bufio.Writer
	size    int64
	sum     uint32
	trailer trailer
	section section

	ids, texts []string
	transfers  []Transfer
	figures    []Figures
	minutes    []uint64 // a flat.Key for each view
	gists      []gist
	recent     []uint32
	traits     *traitsWriter
	views      []View // scratch space
	series     seriesWriter
}

// Create starts a generation. The file appears at path only when it is whole.
func Create(path string, stamp Stamp) (*Writer, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "*"+partialSuffix)
	if err != nil {
		return nil, fmt.Errorf("write generation: %w", err)
	}
	stamp.Method = Method
	w := &Writer{path: path, file: file, out: bufio.NewWriterSize(file, 256<<10), trailer: trailer{Stamp: stamp}}
	w.write(format.Begin(nil))
	w.align()
	w.trailer.Sections[0].Start = w.size
	return w, nil
}

// AddSteps appends steps.
func (w *Writer) AddSteps(steps []Step) { add(w, stepsSection, steps) }

// Names are the texts that a generation's records stand for.
type Names struct {
	IDs, Texts []string // sorted
	// Ranks has the index in IDs of each number that a step has.
	Ranks []uint32
	// Meanings has the index of each id's video.
	Meanings []naming.Meaning
	Lessons  naming.Lessons
}

// SetNames says what the indexes in the records stand for.
func (w *Writer) SetNames(names Names) error {
	w.ids, w.texts, w.figures = names.IDs, names.Texts, make([]Figures, len(names.IDs))
	lessons, err := json.Marshal(names.Lessons)
	add(w, ranksSection, names.Ranks)
	add(w, meaningsSection, names.Meanings)
	add(w, lessonsSection, lessons)
	return err
}

// AddSignIns appends sign-ins.
func (w *Writer) AddSignIns(signIns []SignIn) { add(w, signInsSection, signIns) }

// AddTransfers appends transfers. They may come between views.
func (w *Writer) AddTransfers(transfers []Transfer) { w.transfers = append(w.transfers, transfers...) }

// Warn adds to the stamp's warnings.
func (w *Writer) Warn(warnings ...string) {
	w.trailer.Warnings = append(w.trailer.Warnings, warnings...)
}

// NoteLost records which of some ids have no views. All views must have been added.
func (w *Writer) NoteLost(ids []string) {
	const most = 1000
	for _, id := range ids {
		index, found := slices.BinarySearch(w.ids, id)
		if (!found || w.figures[index].Views == 0) && len(w.trailer.Lost) < most {
			w.trailer.Lost = append(w.trailer.Lost, id)
		}
	}
}

// ExpectViews makes room for up to n views.
func (w *Writer) ExpectViews(n int) (err error) {
	if uint64(n) > math.MaxUint32 {
		return errors.New("a generation holds at most 4,294,967,295 views")
	}
	w.minutes, w.gists = make([]uint64, 0, n), make([]gist, 0, n)
	if w.traits, err = newTraitsWriter(filepath.Dir(w.path), n); err != nil {
		return fmt.Errorf("write generation: %w", err)
	}
	return nil
}

// AddViews appends runs that are whole views. Those of one viewer must come in one call.
func (w *Writer) AddViews(runs []Run) {
	recently := w.trailer.Created.Add(-RecentWindow).UnixMilli()
	w.views = slices.Grow(w.views[:0], len(runs))[:len(runs)]
	for i := range runs {
		run, view, index := &runs[i], &w.views[i], len(w.gists)
		*view = View{run.Viewer, run.First, run.Last, run.Bytes, run.Requests, run.Video, NoPrevious, w.traits.number(run)}
		if i > 0 && runs[i-1].Viewer == run.Viewer && runs[i-1].Video == run.Video {
			view.Previous = MinuteOf(runs[i-1].First)
		}
		w.minutes = append(w.minutes, flat.Key(uint32(MinuteOf(view.First)), index))
		w.gists = append(w.gists, gist{view.Bytes, view.Video, view.Requests, view.Previous})
		if view.Last >= recently {
			w.recent = append(w.recent, uint32(index))
		}
	}
	for i := range w.views {
		w.figures[w.views[i].Video].add(&w.views[i], AllTime.From)
	}
	add(w, viewsSection, w.views)
}

// Finish writes the failures and the indexes, and opens the generation.
func (w *Writer) Finish(failures []Failure) (*Generation, error) {
	w.endSeries()
	if err := w.traits.copyTo(func(data []byte) { add(w, traitsSection, data) }); err != nil {
		return nil, fmt.Errorf("write generation: %w", err)
	}
	w.addIndexes()
	add(w, recentSection, w.recent)
	add(w, figuresSection, w.figures)
	add(w, failuresSection, failures)
	add(w, transfersSection, w.transfers)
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
	if w.traits != nil {
		w.traits.file.Close()
	}
	w.file.Close()
	os.Remove(w.file.Name())
}

func (w *Writer) addIndexes() {
	keys, spare := flat.SortKeys(w.minutes, nil)
	if cap(spare) < len(keys) {
		spare = make([]uint64, len(keys))
	}
	indexes := flat.Records[uint32](flat.Bytes(spare[:len(keys)]))
	byTime, byVideo := indexes[:len(keys)], indexes[len(keys):]
	for i, key := range keys {
		byTime[i] = uint32(key)
	}
	videoStarts := make(chan []uint32)
	go func() { videoStarts <- w.groupByVideo(byTime, byVideo) }()
	w.addBlocks(byTime)
	add(w, byTimeSection, byTime)
	starts := <-videoStarts
	add(w, byVideoSection, byVideo)
	add(w, videoStartsSection, starts)
}

// groupByVideo fills byVideo, and returns where each video starts in it, and the last ends.
func (w *Writer) groupByVideo(byTime, byVideo []uint32) []uint32 {
	starts := make([]uint32, len(w.ids)+2)
	for video, figures := range w.figures {
		starts[video+2] = starts[video+1] + uint32(figures.Views)
	}
	next := starts[1:] // each ends up as the start of the video after it
	var videos [1024]uint32
	for indexes := range slices.Chunk(byTime, len(videos)) {
		for i, index := range indexes {
			videos[i] = w.gists[index].video
		}
		for i, index := range indexes {
			byVideo[next[videos[i]]] = index
			next[videos[i]]++
		}
	}
	return starts[:len(w.ids)+1]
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

// add appends to a table, all of which must be written before any other is begun.
func add[T any](w *Writer, s section, records []T) {
	if w.section != s {
		w.section = s
		w.align()
		w.trailer.Sections[s].Start = w.size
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
