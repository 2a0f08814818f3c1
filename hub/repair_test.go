package hub_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	streamsDir     = "jetstream/*/streams/"
	intakeBlocks   = streamsDir + "*_INTAKE/msgs/*.blk"
	masterBlocks   = streamsDir + "*_MASTER/msgs/*.blk"
	settingsBlocks = streamsDir + "*_SETTINGS/msgs/*.blk"
)

// A harm is done to every file that matches a pattern.
type harm func(t *testing.T, dir, pattern string)

func eachStored(t *testing.T, dir, pattern string, do func(path string) error) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		testkit.Must(t, do(path))
	}
}

func rewriting(change func([]byte) []byte) harm {
	return func(t *testing.T, dir, pattern string) {
		t.Helper()
		eachStored(t, dir, pattern, func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, change(data), 0o600))
		})
	}
}

var (
	flipBit = rewriting(func(data []byte) []byte { data[len(data)*2/3] ^= 4; return data })
	cutTail = rewriting(func(data []byte) []byte { return data[:len(data)-10] })
	erase   = func(t *testing.T, dir, pattern string) { t.Helper(); eachStored(t, dir, pattern, os.RemoveAll) }
)

// threeSegments returns a hub with 300 views in three segments and a generation, and a title among its settings.
func threeSegments(t *testing.T) *hubtest.Hub {
	t.Helper()
	h := hubtest.Start(t, hub.Config{})
	hubtest.Ask[api.Catalogue](h, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/v/clip0", Title: "Clip"}}})
	for i := range 3 {
		h.Send("a", viewsAt(100*i, 100*i+100, 3)...)
		hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{})
	}
	h.RunBatch()
	return h
}

// crashed returns a copy of a quiet hub's folder, which is what SIGKILL would leave.
func crashed(t *testing.T, h *hubtest.Hub) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "hub")
	testkit.Must(t, os.CopyFS(dir, os.DirFS(h.Config.Data)))
	h.Stop()
	return dir
}

func startOn(t *testing.T, dir string) *hubtest.Hub {
	t.Helper()
	h := hubtest.Start(t, hub.Config{Data: dir})
	h.Settle()
	return h
}

func verify(h *hubtest.Hub, request api.VerifyRequest) api.Verification {
	return hubtest.Ask[api.Verification](h, api.VerifySubject, request)
}

func gapsOf(h *hubtest.Hub) []api.Gap {
	return hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Stream.Gaps
}

func awaitNoGap(t *testing.T, h *hubtest.Hub) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if gaps := gapsOf(h); len(gaps) > 0 {
			return fmt.Errorf("gaps: %+v", gaps)
		}
		return nil
	})
}

func TestAnyOneDamagedCopyIsSurvived(t *testing.T) {
	whole := threeSegments(t)
	whole.Send("a", viewsAt(300, 310, 3)...)
	password, original := whole.Invite().Password, crashed(t, whole)
	for _, pattern := range []string{
		intakeBlocks, masterBlocks, settingsBlocks, streamsDir + "*_LEDGER/msgs/*.blk", streamsDir + "*/meta.inf",
		"segments/*", "ledger/*", "settings/*", "generations/*", "tail.journal",
	} {
		for name, harm := range map[string]harm{"flip": flipBit, "cut": cutTail, "erase": erase} {
			t.Run(name+" "+pattern, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				testkit.Must(t, os.CopyFS(dir, os.DirFS(original)))
				harm(t, dir, pattern)
				h := startOn(t, dir)
				awaitNoGap(t, h)
				h.RunBatch()
				wantTotal(t, h, 310, true)
				if title := h.All().Videos[0].Title; title != "Clip" || h.Invite().Password != password {
					t.Errorf("the settings have changed: the title is %q", title)
				}
				verify(h, api.VerifyRequest{Repair: true})
				if found := verify(h, api.VerifyRequest{}); !found.Whole {
					t.Errorf("after a repair: %+v", found)
				}
			})
		}
	}
}

func TestVerifyFindsDamageAndRepairRestoresTheSecondCopy(t *testing.T) {
	for _, tc := range []struct{ pattern, what, other string }{
		{"segments/*2.seg", "segment 2", "jetstream"},
		{"settings/*1.rec", "settings record 1", "jetstream"},
		{"ledger/*3.inv", "inventory 3", "jetstream"},
		{"generations/*1.gen", "generation 1", "segments"},
		{"tail.journal", "the tail's journal", "segments"},
		{masterBlocks, "segment ", "segments"},
		{settingsBlocks, "settings record ", "settings"},
		{intakeBlocks, "the intake stream", "segments"},
	} {
		t.Run(tc.what, func(t *testing.T) {
			t.Parallel()
			h := threeSegments(t)
			h.RunBatch()
			if strings.HasSuffix(tc.pattern, ".blk") { // a running server would answer from its cache
				h.Stop()
				rewriting(func(data []byte) []byte { data[bytes.Index(data, []byte("VT"))+6] ^= 1; return data })(t, h.Config.Data, tc.pattern)
				h.Resume()
			} else {
				flipBit(t, h.Config.Data, tc.pattern)
			}
			for range 2 {
				if found := verify(h, api.VerifyRequest{}); found.Whole || found.Damaged != 1 || !strings.HasPrefix(found.Damage[0].What, tc.what) {
					t.Fatalf("verify found %+v", found)
				}
			}
			if status := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}); !strings.Contains(fmt.Sprint(status.Warnings), tc.what) {
				t.Errorf("status warns %q", status.Warnings)
			}
			if found := verify(h, api.VerifyRequest{Repair: true}); !found.Whole || found.Repaired != 1 {
				t.Fatalf("a repair gave %+v", found)
			}
			if found := verify(h, api.VerifyRequest{}); !found.Whole {
				t.Fatalf("after a repair: %+v", found)
			}
			h.Stop()
			erase(t, h.Config.Data, tc.other)
			h.Resume()
			awaitNoGap(t, h)
			h.RunBatch()
			wantTotal(t, h, 300, true)
		})
	}
}

// loseSecondSegment leaves a stopped hub with no copy of segment 2.
func loseSecondSegment(t *testing.T, h *hubtest.Hub) {
	t.Helper()
	h.Stop()
	erase(t, h.Config.Data, "segments/*2.seg")
	erase(t, h.Config.Data, streamsDir+"*_MASTER")
}

func TestALostSegmentComesBackFromTheIntakeStream(t *testing.T) {
	h := threeSegments(t)
	loseSecondSegment(t, h)
	h.Resume()
	h.Settle()
	wantTotal(t, h, 300, false)
	h.RunBatch()
	wantTotal(t, h, 300, true)
}

func TestALostSegmentIsAGapUntilExactlyItsEventsComeAgain(t *testing.T) {
	h := threeSegments(t)
	loseSecondSegment(t, h)
	erase(t, h.Config.Data, streamsDir+"*_INTAKE")
	h.Resume()
	wantGap := func(events int64) {
		t.Helper()
		h.RunBatch()
		wantTotal(t, h, 300-events, false)
		at := time.UnixMilli(viewsAt(0, 1, 1)[0].Time)
		if gap := gapsOf(h)[0]; gap.Agent != "a" || gap.Events != events || !gap.From.Equal(at) || !gap.To.Equal(at) || !strings.Contains(gap.Message, "import --as a") {
			t.Fatalf("the gap is %+v", gap)
		}
	}
	wantGap(100)
	h.Send("a", viewsAt(0, 199, 3)...)
	h.Stop()
	h.Resume()
	wantGap(1)
	h.Send("a", viewsAt(0, 300, 3)...)
	for range 2 {
		awaitNoGap(t, h)
		h.RunBatch()
		wantTotal(t, h, 300, true)
		h.Stop()
		h.Resume()
	}
}

func TestASegmentLostWhileRunningIsNotCountedTwiceWhenItComesAgain(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	rewriting(func(data []byte) []byte { data[bytes.Index(data, []byte("VTs\x01\x02"))+20] ^= 1; return data })(t, h.Config.Data, masterBlocks)
	erase(t, h.Config.Data, streamsDir+"*_INTAKE")
	h.Resume()
	h.Settle()
	erase(t, h.Config.Data, "segments/*2.seg")
	if _, err := h.Recount(t.Context()); err == nil {
		t.Fatal("a recount passed over a lost segment")
	}
	testkit.Eventually(t, func() error {
		if total := h.All().Total.Requests; total != 200 {
			return fmt.Errorf("%d requests", total)
		}
		return nil
	})
	h.Send("a", viewsAt(0, 300, 3)...)
	awaitNoGap(t, h)
	wantTotal(t, h, 300, false)
	h.RunBatch()
	wantTotal(t, h, 300, true)
}

func TestAGapThatCannotBeFilledCanBeAccepted(t *testing.T) {
	for _, lost := range [][]string{{}, {"ledger/*2.inv", streamsDir + "*_LEDGER"}} {
		h := threeSegments(t)
		loseSecondSegment(t, h)
		for _, pattern := range append(lost, streamsDir+"*_INTAKE") {
			erase(t, h.Config.Data, pattern)
		}
		h.Resume()
		if found := verify(h, api.VerifyRequest{Repair: true}); found.Whole {
			t.Fatalf("verify found %+v", found)
		}
		if found := verify(h, api.VerifyRequest{AcceptLoss: true}); !found.Whole || len(found.Accepted) == 0 {
			t.Fatalf("accepting gave %+v", found)
		}
		wantTotal(t, h, 200, true)
		h.Stop()
		h.Resume()
		h.Settle()
		wantTotal(t, h, 200, true)
	}
}

func TestALostTailIsInexactUntilEveryAgentHasFoundNothingMissing(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	beat := func(agent string, count uint64) jetstream.Fate {
		t.Helper()
		conn, err := h.Invite().Connect()
		testkit.Must(t, err)
		defer conn.Close()
		body, err := json.Marshal(jetstream.Heartbeat{Report: &jetstream.AgentReport{Clock: time.Now()}, Sent: []event.Extent{{Source: event.Source{1}, Last: count - 1, Count: count}}})
		testkit.Must(t, err)
		reply, err := conn.RequestWithContext(t.Context(), jetstream.HeartbeatPrefix+agent, body)
		testkit.Must(t, err)
		var receipt jetstream.Receipt
		testkit.Must(t, json.Unmarshal(reply.Data, &receipt))
		return receipt.Fates[0]
	}
	h.Send("a", viewsAt(0, 10, 3)...)
	beat("a", 10)
	dir := crashed(t, h)
	cutTail(t, dir, intakeBlocks)

	// The stream now gives the same sequence to other events.
	h = startOn(t, dir)
	h.Send("a", viewsAt(10, 20, 3)...)
	h = startOn(t, crashed(t, h))
	h.RunBatch()
	wantTotal(t, h, 20, false)
	if fate := beat("a", 30); fate != jetstream.Missing {
		t.Fatalf("events that never came are %s", fate)
	}
	h.Send("a", viewsAt(0, 30, 3)...)
	h.RunBatch()
	wantTotal(t, h, 30, false)
	beat("a", 30)
	awaitNoGap(t, h)
	wantTotal(t, h, 30, true)
}

func TestEventsThatOnlyAGenerationRemembersAreAGap(t *testing.T) {
	h := threeSegments(t)
	h.Send("b", viewsAt(300, 310, 3)...)
	h.RunBatch()
	dir := crashed(t, h)
	cutTail(t, dir, intakeBlocks)
	erase(t, dir, "tail.journal")
	h = startOn(t, dir)
	h.RunBatch()
	h = startOn(t, crashed(t, h))
	wantTotal(t, h, 300, false)
	if gaps := gapsOf(h); len(gaps) != 1 || gaps[0].Agent != "b" || gaps[0].Events != 10 {
		t.Fatalf("the gaps are %+v", gaps)
	}
	h.Send("b", viewsAt(300, 310, 3)...)
	h.RunBatch()
	wantTotal(t, h, 310, true)
}

func TestADamagedAgentStateDoesNotKeepTheHubFromStarting(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	conn, err := h.Invite().Connect()
	testkit.Must(t, err)
	for _, agent := range []string{"a", "b"} {
		_, err = conn.RequestWithContext(t.Context(), jetstream.HeartbeatPrefix+agent, []byte(`{"report":{"version":"of-`+agent+`"}}`))
		testkit.Must(t, err)
	}
	conn.Close()
	h.Stop()
	rewriting(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("of-b"), []byte("of-c")) })(t, h.Config.Data, streamsDir+"KV_*/msgs/*.blk")
	h.Resume()
	if agents := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Agents; len(agents) != 1 || agents[0].Name != "a" {
		t.Errorf("the agents are %+v", agents)
	}
}

// inNewerFormat returns a stored thing as a later version would have written it.
func inNewerFormat(data []byte) []byte {
	return envelope.Format{Magic: string(data[:3]), Version: data[3] + 1}.Wrap(data[envelope.HeaderSize : len(data)-envelope.ChecksumSize])
}

func TestABatchFromANewerAgentIsKeptAndReported(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	h.Publish("new", inNewerFormat(event.BatchOf(viewsAt(0, 5, 3)...).Encode(nil)))
	h.Publish("old", []byte("junk"))
	h.Send("old", viewsAt(0, 10, 3)...)
	for range 2 {
		h.RunBatch()
		wantTotal(t, h, 10, false)
		stream := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Stream
		if stream.Junk != 1 || len(stream.Gaps) != 1 || stream.Gaps[0].Agent != "new" || !strings.Contains(stream.Gaps[0].Message, "upgrade") {
			t.Fatalf("status has %+v", stream)
		}
		h.Stop()
		h.Resume()
	}
	verify(h, api.VerifyRequest{AcceptLoss: true})
	wantTotal(t, h, 10, true)
}

func TestANewerFormatIsRefusedByNameAndLeftUntouched(t *testing.T) {
	original := crashed(t, threeSegments(t))
	testkit.Must(t, os.WriteFile(filepath.Join(original, "gaps"), envelope.Format{Magic: "VTh", Version: 1}.Wrap([]byte("[]")), 0o600))
	for pattern, name := range map[string]string{
		"segments/*2.seg": "segment", "ledger/*2.inv": "inventory", "settings/*2.rec": "settings record",
		"generations/*.gen": "generation", "tail.journal": "journal", "gaps": "list of gaps",
	} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(original)))
		rewriting(func(data []byte) []byte {
			if name == "journal" {
				return envelope.AppendBytes(nil, inNewerFormat(envelope.NewReader(data).Bytes()))
			}
			return inNewerFormat(data)
		})(t, dir, pattern)
		before := ownFiles(t, dir)
		err := hub.Run(t.Context(), hub.Config{Data: dir, Listen: "127.0.0.1:0"})
		if !errors.Is(err, envelope.ErrNewer) || !strings.Contains(err.Error(), name+" was written by a newer") || !strings.Contains(err.Error(), dir) {
			t.Errorf("a newer %s gave: %v", name, err)
		}
		if !maps.Equal(before, ownFiles(t, dir)) {
			t.Errorf("refusing a newer %s changed the folder", name)
		}
	}
}

// ownFiles returns the content of a data folder, but for JetStream's files and the invite, which has the port.
func ownFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "jetstream") || path == "admin.invite" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}

func TestADamagedDescriptionOfAStreamIsWrittenAgain(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	rewriting(bytes.ToUpper)(t, h.Config.Data, streamsDir+"VIEWTALLY_*/meta.inf")
	h.Resume()
	h.Settle()
	eachStored(t, h.Config.Data, streamsDir+"VIEWTALLY_*/meta.inf", func(path string) error {
		data, err := os.ReadFile(path)
		if !bytes.Contains(data, []byte(`"name"`)) {
			t.Errorf("%s is still damaged", path)
		}
		return err
	})
}

func TestAFlippedSequenceDoesNotExhaustTheServer(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	// The first message's length says where the second is, and its sequence follows its own length.
	rewriting(func(data []byte) []byte { data[int(data[0])+int(data[1])<<8+4+3] ^= 4; return data })(t, h.Config.Data, masterBlocks)
	var log lockedLog
	h.Config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	h.Resume()
	if found := verify(h, api.VerifyRequest{}); !found.Whole || !log.has("looks damaged") {
		t.Errorf("verify found %+v", found)
	}
}

func TestAFlippedLengthOfHeadersIsDamage(t *testing.T) {
	original := threeSegments(t)
	original.Stop()
	for _, bit := range []int{0, 2, 5, 6, 9, 30} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(original.Config.Data)))
		rewriting(func(data []byte) []byte {
			data[bytes.Index(data, []byte("NATS/1.0"))-4+bit/8] ^= 1 << (bit % 8)
			return data
		})(t, dir, masterBlocks)
		h := startOn(t, dir)
		if found := verify(h, api.VerifyRequest{Repair: true}); !found.Whole {
			t.Errorf("bit %d: a repair gave %+v", bit, found)
		}
		h.Stop()
	}
}

type lockedLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, line...)
	return len(line), nil
}

func (l *lockedLog) has(words string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.text, []byte(words))
}
