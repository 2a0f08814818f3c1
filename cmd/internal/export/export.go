// Package export writes a hub's events, views and readings as Parquet.
//
// It fetches the sealed segments and the settings, and counts them itself with
// the batch layer, so the tables agree with each other whatever the hub does
// meanwhile. Each table replaces the last export's only once all are whole.
package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/datadir"
)

// marker is in each table's folder, so that no other folder is ever replaced.
// Spark and Trino pass over names that begin with an underscore.
const marker = "_viewtally"

var tables = []string{"events", "views", "readings"}

// A Summary says what an export wrote.
type Summary struct {
	Events, Views, Readings int64
	Gaps                    int // in what the hub has, and so in the export
}

// To exports all that a hub has received into dir.
func To(ctx context.Context, client *api.Client, dir string) (Summary, error) {
	if err := checkOwnership(dir); err != nil {
		return Summary{}, err
	}
	holdings, err := client.Seal(ctx)
	if err != nil {
		return Summary{}, err
	}
	snapshot, current, err := fetch(ctx, client, holdings)
	if err != nil {
		return Summary{}, err
	}
	work := filepath.Join(dir, ".viewtally")
	if err := os.MkdirAll(work, 0o755); err != nil {
		return Summary{}, fmt.Errorf("%w; choose another folder", err)
	}
	lock, err := datadir.Lock(work)
	if err != nil {
		return Summary{}, fmt.Errorf("another export is writing to %s; wait for it, or choose another folder", dir)
	}
	defer lock.Close()
	defer os.RemoveAll(work)
	staged := filepath.Join(work, "new")
	if err := errors.Join(os.RemoveAll(staged), os.Mkdir(staged, 0o755)); err != nil {
		return Summary{}, err
	}

	options := current.CountOptions(filepath.Join(staged, "generation"), runtime.GOMAXPROCS(0))
	counted, err := batch.Recount(ctx, snapshot, current.Retracted, options, func(float64) {})
	if err != nil {
		return Summary{}, err
	}
	defer counted.Release()
	summary := Summary{Views: counted.ViewCount, Readings: counted.Readings, Gaps: len(holdings.Gaps)}
	if err := writeViews(ctx, filepath.Join(staged, "views"), counted); err != nil {
		return Summary{}, err
	}
	if err := writeReadings(ctx, filepath.Join(staged, "readings"), counted); err != nil {
		return Summary{}, err
	}
	if summary.Events, err = writeEvents(ctx, filepath.Join(staged, "events"), snapshot, current, counted); err != nil {
		return Summary{}, err
	}
	return summary, replaceTables(staged, dir)
}

func checkOwnership(dir string) error {
	for _, table := range tables {
		entries, _ := os.ReadDir(filepath.Join(dir, table))
		if _, err := os.Stat(filepath.Join(dir, table, marker)); err != nil && len(entries) > 0 {
			return fmt.Errorf("%s holds files that no export wrote, and would be replaced; move it, or choose another folder", filepath.Join(dir, table))
		}
	}
	return nil
}

func fetch(ctx context.Context, client *api.Client, holdings api.Holdings) (*master.Snapshot, *settings.Settings, error) {
	current := settings.Initial()
	for current.Sequence < holdings.Settings {
		record, err := client.Read(ctx, api.ReadRequest{Setting: current.Sequence + 1})
		if err == nil {
			current, err = current.Decode(record)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return &master.Snapshot{
		Segments: holdings.Segments, Lost: holdings.Lost, Events: holdings.Events,
		Read: func(ctx context.Context, number uint64, _ *bytes.Buffer) ([]byte, error) {
			return client.Read(ctx, api.ReadRequest{Segment: number})
		},
	}, current, nil
}

func replaceTables(staged, dir string) error {
	for _, table := range tables {
		from, to := filepath.Join(staged, table), filepath.Join(dir, table)
		if err := errors.Join(os.MkdirAll(from, 0o755), os.WriteFile(filepath.Join(from, marker), nil, 0o644)); err != nil {
			return err
		}
		if err := os.Rename(to, from+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
	}
	return nil
}
