package export

import (
	"context"
	"errors"

	"github.com/viewtally/viewtally/hub/generation"
)

// A readingRow is one row of the readings table.
type readingRow struct {
	Time   int64   `parquet:"time,timestamp(millisecond)"`
	Device string  `parquet:"device,dict"`
	Metric string  `parquet:"metric,dict"`
	Value  float64 `parquet:"value"`
}

// A remainder is the part of a series that has yet to be written.
type remainder struct {
	generation.Series
	next int
	row  readingRow
}

// writeReadings writes the readings that count, a day at a time, so that each day is one file.
func writeReadings(ctx context.Context, dir string, g *generation.Generation) (err error) {
	byDay := map[int64][]*remainder{}
	queue := func(r *remainder) {
		if r.next < r.Len() {
			day := r.At(r.next).Time / millisADay
			byDay[day] = append(byDay[day], r)
		}
	}
	for name, series := range g.AllSeries("", "") {
		device, metric := name.Split()
		queue(&remainder{Series: series, row: readingRow{Device: valid(device), Metric: valid(metric)}})
	}
	out := newPartitions[readingRow](dir, 0)
	for day := int64(0); len(byDay) > 0 && err == nil; day++ {
		for _, r := range byDay[day] {
			for end := r.Before((day + 1) * millisADay); r.next < end && err == nil; r.next++ {
				p := r.At(r.next)
				r.row.Time, r.row.Value = p.Time, p.Value
				err = out.add(p.Time, &r.row)
			}
			queue(r)
		}
		delete(byDay, day)
		err = errors.Join(err, ctx.Err())
	}
	return errors.Join(err, out.close())
}
