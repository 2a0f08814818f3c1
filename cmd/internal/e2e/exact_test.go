package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestThreeAgentsAndAReportGiveTheTruth(t *testing.T) {
	s := newSite(t)
	logs, truth := s.logs(3, audience.Options{})
	report := ask[api.Top](s, slices.Concat([]string{"report", "--limit", "0"}, logs)...)
	testkit.Must(t, rig.Compare(report, truth))
	if want := (api.Lines{Read: int64(*lines)}); !report.Exact || *report.Lines != want {
		t.Errorf("the report says %+v and %+v", report.Basis, report.Lines)
	}

	s.hub("--batch-every", "0")
	s.agent("edge0", logs[0])
	s.agent("edge1", logs[1])
	s.awaitRequests(ask[api.Top](s, "report", logs[0], logs[1]).Total.Requests)
	s.run("batch", "run")
	s.agent("edge2", logs[2]) // its whole log comes last
	s.wantTruth(truth)

	for range 2 {
		s.run("import", logs[2], "--as", "edge2")
	}
	s.wantTruth(truth)
}

func TestKillingAnyProcessChangesNothing(t *testing.T) {
	const rounds = 24
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))

	s := newSite(t)
	whole, truth := s.logs(3, audience.Options{Seed: 2})
	processes := []*rig.Process{s.hub("--batch-every", "50ms")}
	var grow []func()
	for edge, path := range whole {
		from, err := os.Open(path)
		testkit.Must(t, err)
		to, err := os.Create(s.Path(fmt.Sprintf("live%d.log", edge)))
		testkit.Must(t, err)
		t.Cleanup(func() { from.Close(); to.Close() })
		info, err := from.Stat()
		testkit.Must(t, err)
		// The pieces end in the middle of lines.
		grow = append(grow, func() { _, _ = io.CopyN(to, from, info.Size()/rounds+1) })
		processes = append(processes, s.agent(fmt.Sprint("edge", edge), "--flush", "5ms", to.Name()))
	}
	for range rounds {
		for _, write := range grow {
			write()
		}
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond) // picks the moment; nothing depends on it
		for _, p := range processes {
			if random.IntN(3) == 0 {
				p.Kill()
				testkit.Must(t, p.Start())
			}
		}
	}
	s.wantTruth(truth)
}

func TestARestartedHubCountsItsUnsealedTailOnce(t *testing.T) {
	s := newSite(t)
	logs, truth := s.logs(2, audience.Options{Seed: 3})
	hub := s.hub("--batch-every", "0")
	s.run("import", logs[0])
	s.run("batch", "run")
	s.run("import", logs[1])
	hub.Kill()
	testkit.Must(t, hub.Start())
	if top := s.awaitRequests(rig.Requests(truth)); top.Generation != 1 || top.Exact || top.Total.Requests != rig.Requests(truth) {
		t.Errorf("got %+v and %+v", top.Basis, top.Total)
	}
	s.wantTruth(truth)
}

func TestEstimatesHoldTheTruth(t *testing.T) {
	for name, tc := range map[string]struct {
		options audience.Options
		counted int64 // percent of the log in the generation
	}{
		"half counted":             {audience.Options{}, 50},
		"a long tail, not counted": {audience.Options{Videos: 1_000_000, Zipf: 0.8}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			logs, truth := s.logs(1, tc.options)
			s.hub("--batch-every", "0")
			if tc.counted > 0 {
				importStart(s, logs[0], tc.counted)
				s.run("batch", "run")
			}
			s.run("import", logs[0])
			top, right := ask[api.Top](s, "top"), 0
			if top.Exact || top.Total.Requests != rig.Requests(truth) {
				t.Errorf("got %+v and %+v", top.Basis, top.Total)
			}
			views := map[string]int64{}
			for _, figures := range truth {
				views[figures.Video] = figures.Views
			}
			for _, row := range top.Videos {
				if views[row.Video] >= truth[99].Views {
					right++
				}
				if row.ViewsHigh-row.ViewsLow > max(2, row.Views/100) {
					t.Errorf("the bounds of %+v are too wide", row)
				}
			}
			if right < 99 {
				t.Errorf("only %d of the top 100 are right", right)
			}
			for _, row := range ask[api.Top](s, "top", "--limit", "0").Videos {
				if want := views[row.Video]; want < row.ViewsLow || want > row.ViewsHigh {
					t.Fatalf("%+v, and the truth is %d", row, want)
				}
			}
		})
	}
}

// importStart imports the first part of a log, under the log's own identity.
func importStart(s *site, log string, percent int64) {
	file, err := os.Open(log)
	testkit.Must(s.t, err)
	defer file.Close()
	info, err := file.Stat()
	testkit.Must(s.t, err)
	command := s.Command(s.t.Context(), "import", "-", "--path", log)
	command.Stdin = io.LimitReader(file, info.Size()*percent/100)
	if output, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
}

func TestNoAddressOrQueryStringIsStored(t *testing.T) {
	secrets := []string{"203.0.113.77", "\xcb\x00\x71\x4d", "2001:db8:77", "198.51.100.9", "s3cr3t"}
	s := newSite(t)
	const rest = ` - - [02/Nov/2026:10:00:00 +0000] "GET /v/intro.mp4?token=s3cr3t HTTP/1.1" 200 5000 "https://a.example/?q=s3cr3t" "mpv"`
	log := "203.0.113.77" + rest + "\n2001:db8:77::1" + rest + "\n127.0.0.1" + rest + ` "198.51.100.9"` + "\n203.0.113.77 wrote /v?token=s3cr3t\n"
	testkit.Must(t, os.WriteFile(s.Path("access.log"), []byte(log), 0o600))
	hub, agent := s.hub(), s.agent("edge", s.Path("access.log"))
	s.awaitRequests(3)
	s.run("batch", "run")
	s.run("export", s.Path("export"))
	for _, p := range []*rig.Process{agent, hub} {
		_, err := p.Stop()
		testkit.Must(t, err)
	}

	searched := 0
	for _, dir := range []string{"hub", "edge", "export"} {
		testkit.Must(t, filepath.WalkDir(s.Path(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			data = append(data, inflateAll(data)...)
			for _, secret := range secrets {
				if bytes.Contains(data, []byte(secret)) {
					t.Errorf("%s holds %q", path, secret)
				}
			}
			searched += bytes.Count(data, []byte("intro.mp4"))
			return err
		}))
	}
	if searched < 4 {
		t.Errorf("the search saw the events only %d times, so it cannot see into every format", searched)
	}
}

// inflateAll returns the content of every zstd frame in data.
func inflateAll(data []byte) (content []byte) {
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	magic := []byte{0x28, 0xb5, 0x2f, 0xfd}
	for _, frame := range bytes.Split(data, magic)[1:] {
		_ = decoder.Reset(bytes.NewReader(slices.Concat(magic, frame)))
		inflated, _ := io.ReadAll(decoder) // it ends in an error, at whatever follows the frame
		content = append(content, inflated...)
	}
	return content
}
