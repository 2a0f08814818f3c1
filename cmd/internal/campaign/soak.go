package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const samples = 60

// A gauge is something that a long run must not pile up.
type gauge struct {
	name string
	// Its median over the last quarter may exceed that over the second by this share, and then by slack.
	share, slack float64
	values       []float64
}

// soak keeps a light load going, of about 100 events a second, while the hub recounts every second.
func (w *world) soak(ctx context.Context) error {
	gauges := []*gauge{
		{name: "memory_mib", share: 0.2, slack: 4}, {name: "descriptors", slack: 3}, {name: "goroutines", slack: 5},
		{name: "consumers"}, {name: "generations", slack: 1},
	}
	fmt.Fprintf(w.out, "%8s %9s %9s", "time", "events", "recounts")
	for _, g := range gauges {
		fmt.Fprintf(w.out, " %12s", g.name)
	}
	fmt.Fprintln(w.out)
	started := time.Now()
	for n := 1; n <= samples; n++ {
		for time.Since(started) < w.options.soak*time.Duration(n)/samples && ctx.Err() == nil {
			if err := w.traffic.write(w.edges, 8); err != nil {
				return err
			}
			time.Sleep(250 * time.Millisecond)
		}
		status, err := w.client.Status(ctx)
		metrics, unread := w.readMetrics(ctx, "process_resident_memory_bytes", "process_open_fds", "go_goroutines")
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		fmt.Fprintf(w.out, "%8v %9d %9d", time.Since(started).Round(time.Second), status.Stream.Events, status.Generation)
		for i, value := range []float64{
			metrics[0] / (1 << 20), metrics[1], metrics[2], float64(status.Stream.Consumers), float64(len(w.files("hub/generations/*"))),
		} {
			gauges[i].values = append(gauges[i].values, value)
			fmt.Fprintf(w.out, " %12.0f", value)
		}
		fmt.Fprintln(w.out)
	}
	var err error
	for _, g := range gauges {
		err = errors.Join(err, g.growth())
	}
	return err
}

// growth passes over the first quarter, in which caches fill.
func (g *gauge) growth() error {
	quarter := len(g.values) / 4
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	if early, late := median(g.values[quarter:2*quarter]), median(g.values[3*quarter:]); late > early*(1+g.share)+g.slack {
		return fmt.Errorf("%s grew from %.0f to %.0f", g.name, early, late)
	}
	return nil
}

func (w *world) readMetrics(ctx context.Context, names ...string) (values []float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.metrics+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	all := map[string]string{}
	for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), " ")
		all[name] = value
	}
	for _, name := range names {
		value, err := strconv.ParseFloat(all[name], 64)
		if err != nil {
			return nil, fmt.Errorf("the hub's metric %s: %w", name, err)
		}
		values = append(values, value)
	}
	return values, nil
}
