package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
)

func (b *bench) report() error {
	var top api.Top
	var peak int64
	ours, err := measure(b.rounds, func(int) error {
		command := b.Command(b.ctx, "report", b.log, "--json")
		output, err := command.Output()
		if err != nil {
			return err
		}
		peak = max(peak, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		return json.Unmarshal(output, &top)
	})
	if err == nil {
		err = rig.Compare(top, b.truth[:min(100, len(b.truth))])
	}
	if err != nil {
		return err
	}
	job := "`report`, in " + mebibytes(peak)
	if _, ok := b.find("duckdb"); !ok {
		b.row(job, brief(ours.median()))
		return nil
	}
	var rows []string
	theirs, err := measure(b.rounds, func(int) (err error) {
		rows, err = b.duckDB(b.script("duckdb-report.sql"))
		return err
	})
	if err != nil {
		return err
	}
	b.race(job, ours.median(), "DuckDB", theirs.median())
	return agree("DuckDB", rows, rankingOf(top))
}

func rankingOf(top api.Top) (rows []string) {
	for _, row := range top.Videos {
		rows = append(rows, fmt.Sprint(row.Video, ",", row.Views))
	}
	return rows
}

func (b *bench) recount() error {
	ours, err := measure(b.rounds, func(int) error {
		_, err := b.client.Recount(b.ctx)
		return err
	})
	if err != nil {
		return err
	}
	const job = "`batch run` over NATS"
	if _, ok := b.find("duckdb"); !ok {
		b.row(job, brief(ours.median()))
		return nil
	}
	views := []string{strconv.FormatInt(b.views(), 10)}
	theirs, printed, err := b.timeInDuckDB(b.script("duckdb-load.sql"), slices.Repeat([]string{b.script("duckdb-recount.sql")}, b.rounds), "SELECT sum(views) FROM totals")
	if err == nil {
		b.race(job, ours.median(), "DuckDB, in process", theirs.median())
		err = agree("DuckDB", printed, views)
	}
	if err != nil || !b.hasClickHouse() {
		return err
	}
	theirs, total, err := b.recountInClickHouse()
	if err != nil {
		return err
	}
	b.race(job, ours.median(), "ClickHouse, in process", theirs.median())
	return agree("ClickHouse", []string{total}, views)
}

func (b *bench) restart() error {
	b.client.Close()
	var times samples
	for range b.rounds {
		b.hub.Kill()
		took, err := measure(1, func(int) (err error) {
			if err := b.hub.Start(); err != nil {
				return err
			}
			return rig.Await(b.ctx, func() (bool, error) {
				if b.hub.Exited() {
					return false, fmt.Errorf("the hub exited: %s", b.hub.Log())
				}
				top, err := rig.JSON[api.Top](b.ctx, b.Site, "top")
				return err == nil && top.Total.Views == b.views(), nil
			})
		})
		if err != nil {
			return err
		}
		times = append(times, took...)
	}
	b.row("Hub restart after kill -9, to the first answer", brief(times.median()))
	b.hub.Kill()
	return nil
}
