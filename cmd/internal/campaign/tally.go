package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

// A tally counts the faults that all sites have survived, and takes turns at the output for them.
type tally struct {
	mu     sync.Mutex
	out    io.Writer
	total  int
	counts map[string]int
	took   map[string]time.Duration
}

func (t *tally) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.out.Write(line)
}

func (t *tally) add(fault string, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[fault]++
	t.took[fault] += took
	if t.total++; t.total%100 == 0 {
		fmt.Fprintln(t.out, t.total, "faults survived")
	}
}

func (t *tally) print() {
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(t.out, "%5d  %-42s %v each\n", t.counts[name], name, (t.took[name] / time.Duration(t.counts[name])).Round(time.Millisecond))
	}
}
