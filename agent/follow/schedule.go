package follow

import "time"

const (
	// scanEvery is how often folders are listed when nothing hints at a change.
	scanEvery = time.Second
	// Where a scan is slow, the pause after it is so many times as long: as a rule,
	// and when a rotation asks for one.
	scanPause, hastyScanPause = 400, 4
	// The pause is at most the longer of these.
	slowestScan, slowestScanPerFile = 10 * time.Second, 10 * time.Millisecond
)

// A schedule says when to scan, so that scans take a small share of a core however many files there are.
type schedule struct {
	next, ended time.Time
	took        time.Duration
	cost        time.Duration // the shorter of the last two scans, since a busy machine stretches some
}

func (s *schedule) isDue() bool { return !time.Now().Before(s.next) }

// hasten brings the next scan forward. Logs that are rotated one after another share one.
func (s *schedule) hasten() { s.next = s.ended.Add(hastyScanPause * s.cost) }

// note takes in a scan that has just ended.
func (s *schedule) note(began time.Time, files int) {
	took := time.Since(began)
	s.ended, s.cost, s.took = time.Now(), min(took, s.took), took
	longest := max(slowestScan, time.Duration(files)*slowestScanPerFile)
	s.next = s.ended.Add(min(max(scanEvery, scanPause*s.cost), longest))
}
