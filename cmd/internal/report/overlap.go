package report

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
)

// errOutOfOrder says that a log goes back to a time of which nothing was kept to compare it with.
var errOutOfOrder = errors.New("a log is not in order of time")

// An overlap tells which events are near the times of another log. Only those can be
// repeats, and rotated logs have few. It has the logs read in the order in which they start.
type overlap struct {
	logs    []datedLog // those not yet finished
	earlier reach      // of the finished logs
	current reach
}

type datedLog struct {
	path  string
	start uint64 // zero if it is not known
}

// A reach is the latest time of some events, and of those among them that were not compared.
type reach struct{ all, passed uint64 }

// newOverlap returns nil if any of the logs cannot be read twice.
func newOverlap(e *edge.Edge, paths []string) *overlap {
	o := new(overlap)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || path == logfile.Stdin || !info.Mode().IsRegular() {
			return nil
		}
		o.logs = append(o.logs, datedLog{path, startOf(e, path)})
	}
	slices.SortStableFunc(o.logs, func(a, b datedLog) int { return cmp.Compare(a.start, b.start) })
	return o
}

// startOf returns the time of a log's first event, if that comes early. It leaves errors for the scan to report.
func startOf(e *edge.Edge, path string) uint64 {
	file, err := logfile.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	reader := e.NewReader()
	for lines := bufio.NewScanner(io.LimitReader(file, 1<<20)); lines.Scan(); {
		var first event.Event
		if reader.Line(lines.Bytes(), &first) == edge.Kept {
			return uint64(first.Time)
		}
	}
	return 0
}

// paths returns the logs in the order in which they must be read.
func (o *overlap) paths() (paths []string) {
	for _, log := range o.logs {
		paths = append(paths, log.path)
	}
	return paths
}

// finish notes that a log has been read.
func (o *overlap) finish() { o.logs, o.earlier = o.logs[1:], o.current }

// apart marks the rows of a batch that no other log comes near, and counts them.
func (o *overlap) apart(b *event.Batch) (rows []bool, count int, err error) {
	const margin = 5 * 60_000
	next := uint64(math.MaxUint64)
	if len(o.logs) > 1 {
		next = o.logs[1].start
	}
	rows = make([]bool, b.Len())
	strays := 0
	for row, time := range b.Time.Values {
		o.current.all = max(o.current.all, time)
		if time > o.earlier.all+margin && time+margin < next {
			o.current.passed = max(o.current.passed, time)
			rows[row] = true
			count++
		} else if time <= o.earlier.passed {
			strays++
		}
	}
	// Some servers log a long download under the time at which it began, so a few strays are usual.
	if 100*strays > len(rows) {
		return nil, 0, errOutOfOrder
	}
	return rows, count, nil
}
