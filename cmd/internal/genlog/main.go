// Genlog writes the access logs of a made-up video site, and the figures that a
// right count of them gives. The same flags give the same bytes.
package main

//go:generate go run . -lifelike -lines 1080 -videos 17 -viewers 120 -segments 1 -hours 24 -out ../../../examples/access.log

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/viewtally/viewtally/cmd/internal/audience"
)

func main() {
	o := audience.Defaults()
	flag.IntVar(&o.Lines, "lines", o.Lines, "log lines in all")
	flag.IntVar(&o.Videos, "videos", o.Videos, "videos in the catalogue")
	flag.IntVar(&o.Viewers, "viewers", o.Viewers, "people in the audience (default lines/50)")
	flag.Float64Var(&o.Hours, "hours", o.Hours, "rough time span")
	flag.TextVar(&o.Start, "start", o.Start, "time of the first play")
	flag.Float64Var(&o.Zipf, "zipf", o.Zipf, "skew of popularity")
	flag.Float64Var(&o.Segments, "segments", o.Segments, "mean segments fetched in a streamed play")
	flag.IntVar(&o.Edges, "edges", o.Edges, "servers; above 1, writes edge0.log, edge1.log, ... in the folder of -out")
	flag.Uint64Var(&o.Seed, "seed", o.Seed, "random seed")
	flag.BoolVar(&o.JSON, "json", false, "write an nginx JSON log instead")
	flag.BoolVar(&o.Lifelike, "lifelike", false, "readable names, and busier evenings than nights")
	out := flag.String("out", "access.log", "log file to write")
	truth := flag.String("truth", "", "JSON file for the right figures, most viewed first")
	flag.Parse()

	if err := generate(o, *out, *truth); err != nil {
		fmt.Fprintln(os.Stderr, "genlog:", err)
		os.Exit(1)
	}
}

func generate(o audience.Options, out, truthFile string) error {
	if o.Lines < 1 || o.Videos < 1 || o.Edges < 1 || o.Seed < 1 || min(o.Hours, o.Zipf, o.Segments) <= 0 {
		return errors.New("-lines, -videos, -edges, -seed, -hours, -zipf and -segments must be above 0")
	}
	logs := make([]io.Writer, o.Edges)
	for edge := range logs {
		if o.Edges > 1 {
			out = filepath.Join(filepath.Dir(out), fmt.Sprintf("edge%d.log", edge))
		}
		file, err := os.Create(out)
		if err != nil {
			return err
		}
		defer file.Close()
		logs[edge] = file
	}
	truth, err := audience.Write(o, logs...)
	if err != nil || truthFile == "" {
		return err
	}
	encoded, err := json.Marshal(truth)
	if err != nil {
		return err
	}
	return os.WriteFile(truthFile, encoded, 0o644)
}
