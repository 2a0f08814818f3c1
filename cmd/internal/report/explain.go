package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/naming"
)

// An Explanation says what becomes of one line, or of several that fare alike.
type Explanation struct {
	Log    string `json:"log"`
	Line   int64  `json:"line"` // the first
	Lines  int64  `json:"lines"`
	Video  string `json:"video"`
	Counts bool   `json:"counts"`
	Why    string `json:"why"`
	Path   string `json:"path"` // as requested on the first line
	// Named says how the video got its id.
	Named string `json:"named,omitempty"`
}

// An explainer goes through logs that its report has counted.
type explainer struct {
	*Report
	judge   *rules.Judge
	namer   *generation.Namer
	skipped *SkippedPaths
	builder event.Builder
	batch   event.Batch
	each    bool
	log     string

	found  []Explanation
	places map[Explanation]int // by what lines of a group share
}

// Explain reads one of the report's logs again. Unless each is set, it gathers
// the lines that have the same video and reason. It adds the requests that are not kept to skipped.
func (r *Report) Explain(ctx context.Context, e *edge.Edge, path string, each bool, skipped *SkippedPaths) ([]Explanation, error) {
	file, err := logfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	x := &explainer{
		Report: r, judge: r.rules.NewJudge(), namer: r.generation.NewNamer(), skipped: skipped,
		each: each, log: path, places: map[Explanation]int{},
	}
	lines, reader := logfile.NewLines(file), e.NewReader()
	var ev event.Event
	for ev.Position = 1; ctx.Err() == nil; ev.Position++ {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			if rest, size := lines.Rest(); size > 0 {
				x.take(reader.LastLine(rest, &ev), reader, &ev)
			}
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		x.take(reader.Line(line, &ev), reader, &ev)
	}
	x.judgeGathered()
	slices.SortFunc(x.found, func(a, b Explanation) int { return cmp.Compare(a.Line, b.Line) })
	return x.found, ctx.Err()
}

func (x *explainer) take(outcome edge.Outcome, reader *edge.Reader, e *event.Event) {
	if outcome == edge.Skipped {
		x.skipped.add(reader.LastSkipped())
	}
	if outcome != edge.Kept {
		x.note(Explanation{Why: reader.Why()}, int64(e.Position), "")
		return
	}
	if x.builder.Add(e); x.builder.Full() {
		x.judgeGathered()
	}
}

func (x *explainer) judgeGathered() {
	b := &x.batch
	x.builder.Build(b)
	x.builder.Reset()
	x.judge.Take(b)
	for group := range b.Groups() {
		for row, end := b.Rows(group); row < end; row++ {
			verdict := x.judge.Verdict(group, row)
			name := x.namer.Name(verdict, b.Viewer.Values[group], int64(b.Time.Values[row]))
			fate := Explanation{
				Video:  name.Video,
				Counts: verdict.Reason == rules.Counted,
				Why:    verdict.Reason.String(),
				Named:  howNamed(verdict, name),
			}
			switch {
			case verdict.Reason == rules.Failed || verdict.Reason == rules.NotDelivered:
				fate.Why = fmt.Sprintf("answered %d, not 200 or 206", b.Status.Values[row])
			case fate.Video != verdict.ID:
				fate.Why += ", named " + fate.Named
			}
			x.note(fate, int64(b.Position.Values[row]), b.Folder.Text(group)+b.File.Text(row))
		}
	}
}

func howNamed(verdict rules.Verdict, name generation.Name) string {
	switch {
	case name.Video == "":
		return ""
	case verdict.Given:
		return "by a rule or a kept parameter"
	case name.Video == verdict.ID:
		return naming.ByPath.String()
	case name.Video == name.Manifest:
		return "by the viewer's manifest"
	}
	return name.Reason.String()
}

func (x *explainer) note(fate Explanation, line int64, path string) {
	fate.Log = x.log
	place, known := x.places[fate]
	if !known {
		if place = len(x.found); !x.each {
			x.places[fate] = place
		}
		x.found = append(x.found, fate)
	}
	found := &x.found[place]
	if found.Lines++; !known || line < found.Line {
		found.Line, found.Path = line, path
	}
}
