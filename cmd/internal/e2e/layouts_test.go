package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

// answersFor returns what report and a recount make of a log, after checking
// that they agree, and that the bounds before the recount held.
func answersFor(t *testing.T, log string) (report, recount api.Top) {
	s := newSite(t)
	report = ask[api.Top](s, "report", log)
	s.hub("--batch-every", "0")
	s.run("import", log)
	estimate := ask[api.Top](s, "top")
	s.run("batch", "run")
	recount = ask[api.Top](s, "top")
	want := viewsByVideo(recount)
	if got := viewsByVideo(report); !maps.Equal(got, want) {
		t.Errorf("report has %v, and the recount %v", got, want)
	}
	for _, row := range estimate.Videos {
		if want[row.Video] < row.ViewsLow || want[row.Video] > row.ViewsHigh {
			t.Errorf("%s: estimated at %d to %d, and recounted as %d", row.Video, row.ViewsLow, row.ViewsHigh, want[row.Video])
		}
		delete(want, row.Video)
	}
	if len(want) > 0 {
		t.Errorf("the estimate lacks %v", want)
	}
	return report, recount
}

func sortedViews(top api.Top) (views []int64) {
	for _, row := range top.Videos {
		views = append(views, row.Views)
	}
	return views
}

func TestEveryLayoutGivesItsKnownViews(t *testing.T) {
	dir := filepath.Join(testkit.Reference(t), "layouts")
	var expected map[string]struct {
		Views   []int64
		OrWarns bool `json:"or_warns"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(data, &expected))
	if len(expected) == 0 {
		t.Fatal("there are no layouts")
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := filepath.Join(dir, name)
			report, _ := answersFor(t, log)
			warnings := strings.Join(report.Warnings, "\n")
			if flag := regexp.MustCompile(`--keep-param \w+`).FindString(warnings); flag != "" && want.OrWarns {
				report = ask[api.Top](newSite(t), append([]string{"report", log}, strings.Fields(flag)...)...)
			} else if want.OrWarns && strings.Contains(warnings, "[[video]]") {
				return
			}
			if got := sortedViews(report); !slices.Equal(got, want.Views) || len(report.Warnings) > 0 {
				t.Errorf("got %v and the warnings %q, want %v", viewsByVideo(report), report.Warnings, want.Views)
			}
		})
	}
}

func TestEveryLogCaseGivesItsKnownViews(t *testing.T) {
	dir := filepath.Join(testkit.Reference(t), "cases")
	cases := map[string]map[string]int64{
		"nginx-long-play":     {"/v/film": 1},
		"robots":              {"/v/cubot": 1},
		"lighttpd-by-address": {"/v/a": 3},
		"fields-out-of-place": {"/v/a": 4},
		"fastly-json":         {},
	}
	for name := range strings.FieldsSeq(`haproxy-real caddy-wall akamai-ds2 alb bunny caddy-console
		cloudflare-logpush envoy journalctl-json s3`) {
		cases[name] = map[string]int64{"/v/a": 1}
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, recount := answersFor(t, filepath.Join(dir, name+".log")); !maps.Equal(viewsByVideo(recount), want) {
				t.Errorf("got %v, want %v", viewsByVideo(recount), want)
			}
		})
	}
}
