package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/viewtally/viewtally/cmd/internal/rig"
)

// results prints a Markdown table, a row as soon as it is measured.
type results struct{ absent []string }

func (r *results) header() {
	fmt.Println("| Job | viewtally | Peer | Times as fast |\n|---|---|---|---|")
}

func (r *results) footer() {
	if len(r.absent) > 0 {
		fmt.Printf("\nNot installed: %v\n", r.absent)
	}
}

func (r *results) row(job, figure string) { fmt.Printf("| %s | %s | | |\n", job, figure) }

func (r *results) race(job string, ours time.Duration, peer string, theirs time.Duration) {
	fmt.Printf("| %s | %s | %s: %s | %.1f |\n", job, brief(ours), peer, brief(theirs), theirs.Seconds()/ours.Seconds())
}

// find returns the path of a peer's program, or notes that there is none.
func (r *results) find(program string) (path string, ok bool) {
	path, err := exec.LookPath(program)
	if err != nil && !slices.Contains(r.absent, program) {
		r.absent = append(r.absent, program)
	}
	return path, err == nil
}

// brief formats a time to three digits.
func brief(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func rate(count int64, cpu time.Duration) string {
	return fmt.Sprintf("%.2fM", float64(count)/cpu.Seconds()/1e6)
}

// samples are the times that one job took.
type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	slices.Sort(s)
	return s[int(q*float64(len(s)-1)+0.5)]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

func (s samples) spread() string {
	return fmt.Sprintf("p50 %s, p99 %s", brief(s.median()), brief(s.quantile(0.99)))
}

// measure times a job n times.
func measure(n int, job func(round int) error) (times samples, err error) {
	for round := 0; round < n && err == nil; round++ {
		started := time.Now()
		err = job(round)
		times = append(times, time.Since(started))
	}
	return times, err
}

// cpuOf returns the CPU time that a running process has used.
func cpuOf(p *rig.Process) time.Duration {
	const schedulerClock = 2 // of clock_getcpuclockid(3)
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^p.PID()<<3|schedulerClock), &used); err != nil {
		return 0
	}
	return time.Duration(used.Nano())
}

// memoryOf returns a figure in a running process's status, such as VmHWM, in MiB.
func memoryOf(p *rig.Process, field string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	match := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return "unknown"
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return mebibytes(int64(kib))
}

func mebibytes(kib int64) string { return fmt.Sprintf("%.0f MiB", float64(kib)/1024) }
