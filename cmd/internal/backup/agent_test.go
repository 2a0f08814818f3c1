package backup

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// A site is a hub with one agent. Each line of its log is a view of one of two videos, in turns.
type site struct {
	*hubtest.Hub
	t         *testing.T
	log       string
	agent     agent.Config
	stopAgent func()
	lines     int64
}

// newSite has a hub that has counted 100 lines.
func newSite(t *testing.T) *site {
	s := &site{t: t, log: filepath.Join(t.TempDir(), "access.log")}
	s.Hub = hubtest.Start(t, hub.Config{Listen: testkit.FreeAddress(t)})
	invite := hubtest.Ask[jetstream.Invite](s.Hub, api.InviteSubject, api.InviteRequest{Name: "edge"})
	s.agent = agent.Config{Invite: invite, Data: t.TempDir(), Logs: []string{s.log}, HTTP: testkit.FreeAddress(t)}
	s.write(100)
	s.startAgent()
	t.Cleanup(func() { s.stopAgent() })
	s.awaitEvents(100)
	return s
}

func (s *site) startAgent() { s.stopAgent = sync.OnceFunc(runAgent(s.t, s.agent)) }

func (s *site) write(n int) {
	const format = `192.0.2.1 - - [02/Nov/2026:10:00:00 +0000] "GET /v/clip%d.mp4 HTTP/1.1" 200 900000 "-" "Mozilla/5.0 (%d)"`
	var lines []byte
	for range n {
		s.lines++
		lines = fmt.Appendf(lines, format+"\n", s.lines%2, s.lines)
	}
	file, err := os.OpenFile(s.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	testkit.Must(s.t, err)
	_, err = file.Write(lines)
	testkit.Must(s.t, errors.Join(err, file.Close()))
}

func (s *site) status() api.Status {
	return hubtest.Ask[api.Status](s.Hub, api.StatusSubject, api.Empty{})
}

func (s *site) verify(request api.VerifyRequest) api.Verification {
	return hubtest.Ask[api.Verification](s.Hub, api.VerifySubject, request)
}

func (s *site) awaitEvents(events int64) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		if status := s.status(); status.Stream.Events != events {
			return fmt.Errorf("want %d events; the status is %+v", events, status)
		}
		return nil
	})
}

// emptySpool has the hub seal so many events, and the agent delete every file that held one.
func (s *site) emptySpool(events int64) {
	s.t.Helper()
	s.awaitEvents(events)
	s.stopAgent()
	_, err := s.Seal(s.t.Context())
	testkit.Must(s.t, err)
	files, err := filepath.Glob(filepath.Join(s.agent.Data, "spool", "*", "*.db"))
	testkit.Must(s.t, err)
	s.startAgent()
	testkit.Eventually(s.t, func() error {
		if _, err := os.Stat(files[len(files)-1]); err == nil {
			return errors.New("the spool still has its batches")
		}
		return nil
	})
}

// restore replaces the hub, at its address, with one from a backup.
func (s *site) restore(path string) {
	s.Stop()
	s.Config.Data = filepath.Join(s.t.TempDir(), "hub")
	_, err := Restore(s.t.Context(), path, s.Config.Data)
	testkit.Must(s.t, err)
	s.Resume()
}

// awaitGap waits until the agent has done all that it can, and the hub has so many events and lacks so many.
func (s *site) awaitGap(events, lacking int64) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		status := s.status()
		gaps := status.Stream.Gaps
		right := len(gaps) == 0
		if lacking > 0 {
			right = len(gaps) == 1 && gaps[0].Events == lacking && gaps[0].Agent == "edge"
		}
		if !right || status.Stream.Events != events {
			return fmt.Errorf("want %d events and %d lacking; got %d, and %+v", events, lacking, status.Stream.Events, gaps)
		}
		return nil
	})
}

func (s *site) wantViews(views int64, exact bool) {
	s.t.Helper()
	s.RunBatch()
	top, found := s.All(), s.verify(api.VerifyRequest{})
	if top.Total.Views != views || top.Total.Requests != views || top.Exact != exact || found.Whole != exact {
		s.t.Errorf("want %d views, and exact %v; got %+v and %+v", views, exact, top, found)
	}
}

// loseRotatedLog restores a hub that lacks 50 lines of a log that is gone, and 30 of one that is not.
func (s *site) loseRotatedLog() (backup, elsewhere string) {
	backup, elsewhere = save(s.t, s.Hub), filepath.Join(s.t.TempDir(), "old")
	s.write(50)
	s.awaitEvents(150)
	s.stopAgent()
	testkit.Must(s.t, os.Rename(s.log, elsewhere))
	s.write(30)
	s.startAgent()
	s.emptySpool(180)
	s.restore(backup)
	s.awaitGap(130, 50)
	return backup, elsewhere
}

// loseEditedLog restores a hub that lacks 50 lines, of which the last but one has since been deleted from the log.
func (s *site) loseEditedLog() {
	backup := save(s.t, s.Hub)
	s.write(50)
	s.emptySpool(150)
	original, err := os.ReadFile(s.log)
	testkit.Must(s.t, err)
	edited := slices.Delete(bytes.SplitAfter(original, []byte("\n")), 148, 149)
	s.stopAgent()
	testkit.Must(s.t, os.WriteFile(s.log+".new", bytes.Join(edited, nil), 0o600))
	testkit.Must(s.t, os.Rename(s.log+".new", s.log))
	s.write(1)
	s.startAgent()
	s.emptySpool(151)
	s.restore(backup)
	s.awaitGap(150, 50)
}

func TestAnAgentAfterARestore(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup // they mostly wait, so they run together however few the cores
	defer cases.Wait()
	for name, run := range map[string]func(*site){
		"running, it reads rotated and compressed logs again": func(s *site) {
			backup := save(s.t, s.Hub)
			s.write(50)
			testkit.Must(s.t, os.Rename(s.log, s.log+".1"))
			testkit.Must(s.t, exec.Command(testkit.Need(s.t, "gzip"), s.log+".1").Run())
			s.write(30)
			s.emptySpool(180)
			s.write(20) // and these are not sealed
			s.awaitEvents(200)
			s.restore(backup)
			s.awaitGap(200, 0)
			s.wantViews(200, true)
		},
		"started later, it does the same, and a retraction holds": func(s *site) {
			hubtest.Ask[api.Change](s.Hub, api.RetractSubject, api.RetractRequest{Video: "/v/clip1", Reason: "test", Yes: true})
			s.wantViews(50, true)
			backup := save(s.t, s.Hub)
			s.write(50)
			s.emptySpool(150)
			s.stopAgent()
			s.restore(backup)
			s.startAgent()
			s.awaitGap(150, 0)
			s.wantViews(100, true)
		},
		"lines that a new --keep added come back too": func(s *site) {
			s.stopAgent()
			content, err := os.ReadFile(s.log)
			testkit.Must(s.t, err)
			other := strings.Replace(strings.ReplaceAll(string(content), "192.0.2.1", "192.0.2.2"), "clip1.mp4", "page.html", 10)
			testkit.Must(s.t, os.WriteFile(s.log+".1", []byte(strings.ReplaceAll(other, "10:00:00", "09:00:00")), 0o600))
			s.startAgent()
			s.emptySpool(190)
			backup := save(s.t, s.Hub)
			s.stopAgent()
			s.agent.Edge.Keep = []string{"page"}
			s.startAgent()
			s.emptySpool(200)
			s.restore(backup)
			s.awaitGap(200, 0)
		},
		"a log that is gone is a gap, until it is back": func(s *site) {
			_, elsewhere := s.loseRotatedLog()
			s.wantViews(130, false)
			s.stopAgent()
			s.Stop()
			s.Resume()
			s.awaitGap(130, 50)
			testkit.Must(s.t, os.Rename(elsewhere, s.log+".1"))
			s.startAgent()
			s.awaitGap(180, 0)
			s.wantViews(180, true)
		},
		"an accepted loss stays accepted, but not by an older backup": func(s *site) {
			backup, _ := s.loseRotatedLog()
			s.verify(api.VerifyRequest{AcceptLoss: true})
			s.Stop()
			s.Resume()
			s.write(1)
			s.emptySpool(131)
			s.wantViews(131, true)
			s.restore(backup)
			s.awaitGap(131, 50)
		},
		"an edited log gives its requests back, and the gap says how to close it": func(s *site) {
			s.loseEditedLog()
			s.wantViews(150, false)
			message := s.status().Stream.Gaps[0].Message
			if !strings.Contains(message, "up to 50 events") || !strings.Contains(message, "edited") {
				s.t.Errorf("the gap says: %s", message)
			}
			s.verify(api.VerifyRequest{AcceptLoss: true})
			s.Stop()
			s.Resume()
			s.write(1)
			s.emptySpool(151)
			s.wantViews(151, true)
		},
		"what came by HTTP is a gap": func(s *site) {
			backup := save(s.t, s.Hub)
			body := strings.NewReader(`{"video":"a"}{"video":"b"}`)
			reply, err := http.Post("http://"+s.agent.HTTP+"/v1/views", "application/json", body)
			testkit.Must(s.t, err)
			reply.Body.Close()
			s.emptySpool(102)
			s.restore(backup)
			s.awaitGap(100, 2)
			s.wantViews(100, false)
		},
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { run(newSite(t)) }) })
	}
}
