package command

import (
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

func readingsCommand() *cobra.Command {
	var request api.ReadingsRequest
	var out output
	command := &cobra.Command{
		Use:     "readings",
		Short:   "Sum up devices' readings",
		Long:    "Sum up devices' readings: a row for each device and metric or, with --step, for each step that has any.",
		Example: "  viewtally readings --last 1h\n  viewtally readings --device cam-7 --metric temp --last 7d --step 1h --csv",
		Args:    cli.MatchUse,
	}
	flags := command.Flags()
	flags.StringVar(&request.Device, "device", "", "only this `DEVICE`")
	flags.StringVar(&request.Metric, "metric", "", "only this `METRIC`")
	flags.StringVar(&request.Step, "step", "", "a row for each `DURATION`, from 1m")
	rangeFlags(flags, &request.Range)
	out.register(command)
	return asking(command, func(s *session) error {
		readings, err := s.Readings(s.ctx, request)
		if err != nil {
			return err
		}
		defer cli.Warn(s.Command, readings.Warnings...)
		if len(readings.Readings) > 0 || out.json || out.csv {
			return show(s.Command, out, readings, readingRows, nil)
		}
		if request.Device+request.Metric == "" {
			return say(s.Command, "No readings %s. An agent takes them with --http or --mqtt.", describeRange(readings.Basis))
		}
		return say(s.Command, `No such readings %s. "viewtally readings" lists every device and metric.`, describeRange(readings.Basis))
	})
}

func readingRows(readings api.Readings) *table.Table {
	t := table.New("device", "metric", "time", "count", "min", "max", "mean", "last", "last_seen")
	for _, r := range readings.Readings {
		seen := table.Text(r.LastSeen.Format(time.RFC3339Nano)).Shown(r.LastSeen.Format(time.DateTime))
		t.Add(table.Text(r.Device), table.Text(r.Metric), table.Time(r.Time), table.Count(r.Count),
			measure(r.Min), measure(r.Max), measure(r.Mean), measure(r.Last), seen)
	}
	return t
}

// measure is a cell that gives programs every digit.
func measure(x float64) table.Cell {
	format := byte('f')
	if size := math.Abs(x); size >= 1e21 || size < 1e-6 {
		format = 'g'
	}
	return table.Number(text.Measure(x), strconv.FormatFloat(x, format, -1, 64))
}
