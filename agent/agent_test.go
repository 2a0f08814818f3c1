package agent_test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func (s *site) spoolFiles() []string {
	paths, err := filepath.Glob(filepath.Join(s.config.Data, "spool", "*", "*.db"))
	s.must(err)
	return paths
}

// spoolAlone has the agent spool some lines with the hub away, and leaves it running.
func (s *site) spoolAlone(lines int) {
	s.stopHub()
	s.config.HTTP = testkit.FreeAddress(s.TB)
	s.Log(s.log, lines)
	s.startAgent()
	s.awaitMetric("backlog_events", lines)
}

// damageSpool harms the file that holds the most.
func (s *site) damageSpool(damage func([]byte) []byte) {
	var path string
	var content []byte
	for _, candidate := range s.spoolFiles() {
		if data := []byte(s.Read(candidate)); len(data) > len(content) {
			path, content = candidate, data
		}
	}
	s.must(os.WriteFile(path, damage(content), 0o600))
}

func damagedWhileStopped(damage func([]byte) []byte) func(*site) {
	return func(s *site) {
		s.spoolAlone(40_000)
		s.stopAgent()
		s.damageSpool(damage)
		s.startHub()
		s.startAgent()
		s.awaitAll(0)
		s.awaitWarning("damaged spool file was set aside")
		s.awaitSaid("what came by HTTP")
	}
}

func zeroMiddle(content []byte) []byte {
	clear(content[len(content)/8 : len(content)/2])
	return content
}

func TestSpool(t *testing.T) {
	runSites(t, map[string]func(*site){
		"a file cut in half":    damagedWhileStopped(func(b []byte) []byte { return b[:len(b)/2] }),
		"a file zeroed in part": damagedWhileStopped(zeroMiddle),
		"a file damaged while the agent runs": func(s *site) {
			s.spoolAlone(40_000)
			s.damageSpool(zeroMiddle)
			s.startHub()
			s.awaitAll(0)
			s.awaitWarning("damaged spool file was set aside")
		},
		"lost altogether": func(s *site) {
			s.Log(s.log, 100)
			s.startAgent()
			s.awaitAll(0)
			s.stopAgent()
			s.must(os.RemoveAll(s.config.Data))
			s.Log(s.log, 1)
			s.startAgent()
			s.awaitAll(0)
		},
		"a power cut takes its last commits, and the log's last lines": func(s *site) {
			s.Log(s.log, 80)
			s.startAgent()
			s.awaitAll(0)
			s.stopAgent()
			onDisk := s.copyOf(s.config.Data)
			s.Log(s.log, 10)
			kept := len(s.Read(s.log))
			s.Log(s.log, 10)
			s.startAgent()
			s.awaitAll(0)
			s.stopAgent()

			s.config.Data = onDisk
			s.must(os.Truncate(s.log, int64(kept)))
			s.Log(s.log, 3) // at positions that the hub holds for other lines
			s.startAgent()
			s.awaitAll(0)
			s.Log(s.log, 30)
			s.awaitAll(0)
		},
		"full, with the hub away": func(s *site) {
			s.stopHub()
			s.config.HTTP, s.config.SpoolMax = testkit.FreeAddress(s.TB), spool.MinSize
			s.startAgent()
			s.awaitMetric("backlog_events", 0)
			body, messages := strings.Repeat(`{"video":"v"}`, 10_000), 0
			for status := 0; status != http.StatusServiceUnavailable; {
				var err error
				if status, _, err = s.call("/v1/views", body); status == http.StatusAccepted {
					messages += 10_000
				}
				if s.must(err); messages > 1e6 {
					s.TB.Fatal("the spool never filled")
				}
			}
			s.Log(s.log, 50_000)
			s.awaitSaid("raise --spool-max")
			s.startHub()
			s.awaitAll(messages)
			if status, reply, _ := s.call("/healthz", ""); status != http.StatusOK {
				s.TB.Errorf("/healthz says %d %s", status, reply)
			}
		},
		"holds no address or query": func(s *site) {
			s.spoolAlone(10)
			parcel := s.spooledText()
			s.must(contains(parcel, "seg9.ts"))
			if strings.Contains(parcel, "203.0.113") || strings.Contains(parcel, "hush") {
				s.TB.Errorf("the data folder holds %q", parcel)
			}
		},
	})
}

// spooledText returns all that the data folder holds, with its one batch unpacked.
func (s *site) spooledText() string {
	var all bytes.Buffer
	s.must(filepath.WalkDir(s.config.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all.WriteString(s.Read(path))
		}
		return err
	}))
	_, stored, _ := bytes.Cut(all.Bytes(), []byte("VTb"))
	var batch event.Batch
	for size := 0; size < len(stored) && batch.Decode(append([]byte("VTb"), stored[:size]...)) != nil; {
		size++
	}
	for _, e := range batch.Events() {
		all.Write(bytes.Join([][]byte{e.Host, e.Path, e.Params, e.UserAgent, e.Referrer, e.CMCD}, nil))
	}
	return string(bytes.ReplaceAll(all.Bytes(), []byte{0}, nil))
}

func TestHub(t *testing.T) {
	runSites(t, map[string]func(*site){
		"away at the start, which is said once": func(s *site) {
			s.spoolAlone(10)
			s.awaitSaid("no hub answers")
			for range 200 { // each in a batch of its own
				s.postViews(1)
			}
			s.startHub()
			s.awaitAll(200)
			s.awaitWarning("Backlog:0")
			if said := s.said.String(); strings.Count(said, "no hub answers") != 1 {
				s.TB.Errorf("the agent said: %s", said)
			}
			if status := s.status(); status.Stream.LastSequence > 20 || status.Agents[0].LinesRead != 10 {
				s.TB.Errorf("want small batches joined, and the lines counted; got %+v", status)
			}
		},
		"gone back in time, and sent again what it lacks": func(s *site) {
			s.stopHub()
			earlier := s.copyOf(s.hubData)
			s.startHub()
			s.Log(s.log, 1000)
			s.startAgent()
			s.awaitAll(0)
			s.stopAgent()
			s.stopHub()
			s.must(os.Remove(s.log))
			s.hubData = earlier
			s.startHub()
			s.startAgent()
			s.awaitAll(0)
		},
		"seals, and the disk space comes back": func(s *site) {
			s.config.SpoolMax = 4 << 20
			s.spoolAlone(100_000)
			s.stopAgent()
			s.startHub()
			s.startAgent()
			s.awaitAll(0)
			s.stopHub() // which seals
			s.startHub()
			testkit.Eventually(s.TB, func() error {
				if paths := s.spoolFiles(); len(paths) > 1 || len(s.Read(paths[0])) > 256<<10 {
					return errors.New("the spool still has " + strings.Join(paths, " "))
				}
				return nil
			})
		},
		"gets what was waiting for the flush when the agent stops": func(s *site) {
			s.config.HTTP, s.config.Flush = testkit.FreeAddress(s.TB), time.Hour
			s.Log(s.log, 1)
			s.startAgent()
			s.awaitMetric("hub_connected", 1)
			s.postViews(1)
			s.awaitAll(1)
			s.Log(s.log, 5)
			s.postViews(3)
			s.awaitMetric("lines_read_total", 6)
			s.stopAgent()
			s.awaitAll(4)
		},
		"refuses a new agent, which exits": func(s *site) {
			s.invite()
			if err := agent.Run(s.TB.Context(), s.config); !errors.Is(err, jetstream.ErrRefused) || len(s.spoolFiles()) > 0 {
				s.TB.Errorf("got %v, and the files %q", err, s.spoolFiles())
			}
		},
		"refuses an old agent, which waits for a new invite": func(s *site) {
			replace := s.useInviteFile()
			s.Log(s.log, 10)
			s.startAgent()
			s.awaitSaid("connected")
			fresh := s.invite()
			s.awaitSaid("refused the invite")
			s.Log(s.log, 10)
			replace(fresh)
			s.awaitAll(0)
		},
		"made anew, and sent the logs once under its own key": func(s *site) {
			replace := s.useInviteFile()
			s.Log(s.log, 10)
			s.startAgent()
			s.awaitSaid("connected")
			s.stopHub()
			s.hubData = s.TB.TempDir()
			s.Log(s.log, 10)
			s.startHub()
			replace(s.invite())
			s.awaitWarning("spooled for another hub")
			s.awaitAll(0)
		},
	})
}

func (s *site) useInviteFile() (replace func(jetstream.Invite)) {
	path := filepath.Join(s.TB.TempDir(), "edge.invite")
	s.config.Reinvite = func() (jetstream.Invite, string, error) {
		invite, err := jetstream.ReadInvite(path)
		return invite, invite.Name, err
	}
	return func(invite jetstream.Invite) { s.must(invite.Write(path)) }
}

func TestWhatStopsAnAgentFromStarting(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.HTTP = testkit.FreeAddress(t)
	s.startAgent()
	s.awaitSaid("listening")
	for want, change := range map[string]func(*agent.Config){
		"is locked by another":     func(c *agent.Config) { c.Data = s.config.Data },
		"another address with --h": func(c *agent.Config) { c.HTTP = s.config.HTTP },
		"is not an address":        func(c *agent.Config) { c.HTTP = "8480" },
		"needs a token":            func(c *agent.Config) { c.HTTP = ":0" },
		"is a folder":              func(c *agent.Config) { c.Logs = []string{s.dir} },
		"check its brackets":       func(c *agent.Config) { c.Logs = []string{"/logs/[a"} },
		"--format":                 func(c *agent.Config) { c.Edge.Format = "combnied" },
	} {
		config := agent.Config{Invite: s.config.Invite, Data: t.TempDir()}
		change(&config)
		if err := agent.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
