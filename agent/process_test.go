package agent_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/mqttin"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

var (
	seed = flag.Uint64("seed", 0, "the seed of the random test; drawn if 0")
	full = flag.Bool("full", false, "run the tests of outages at full size: 5M lines, 100,000 messages, a 1 GiB backlog")
)

// childVariable makes the test program an agent, with the settings that it holds.
const childVariable = "AGENT_TEST_CHILD"

type child struct {
	Invite     jetstream.Invite
	Data, HTTP string
	Logs       []string
	Flush      time.Duration
	MQTT       mqttin.Config
}

func TestMain(m *testing.M) {
	settings := os.Getenv(childVariable)
	if settings == "" {
		os.Exit(m.Run())
	}
	go func() { // so that it ends with the test, however that does
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	var c child
	err := json.Unmarshal([]byte(settings), &c)
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		err = agent.Run(ctx, agent.Config{
			Invite: c.Invite, Data: c.Data, HTTP: c.HTTP, Logs: c.Logs, Flush: c.Flush, MQTT: c.MQTT,
			Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		})
	}
	if err != nil {
		panic(err)
	}
}

// spawnAgent runs the agent as a process of its own, which stopAgent kills with SIGKILL.
func (s *site) spawnAgent(wrapper ...string) *exec.Cmd {
	settings, err := json.Marshal(child{s.config.Invite, s.config.Data, s.config.HTTP, s.config.Logs, s.config.Flush, s.config.MQTT})
	s.must(err)
	words := slices.Concat(wrapper, os.Args[:1])
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(os.Environ(), childVariable+"="+string(settings)), &s.said
	_, err = command.StdinPipe()
	s.must(err)
	s.must(command.Start())
	s.stopAgent = sync.OnceFunc(func() {
		_ = command.Process.Kill() // Wait tells whether it had died already
		if err := command.Wait(); err == nil || err.Error() != "signal: killed" {
			s.TB.Errorf("the agent ended with %v: %s", err, &s.said)
		}
	})
	return command
}

func TestAnOutageAKillAndTheLossOfTheLogs(t *testing.T) {
	t.Parallel()
	lines, messages := 50_000, 1000
	if *full {
		lines, messages = 5_000_000, 100_000
	}
	s := newSite(t)
	s.stopHub()
	s.config.HTTP = testkit.FreeAddress(t)
	s.spawnAgent()
	s.awaitMetric("backlog_events", 0)
	for s.Written < lines {
		s.Log(s.log, 10_000)
	}
	s.postViews(messages)
	s.awaitMetric("backlog_events", lines+messages)
	s.stopAgent()
	s.must(os.Remove(s.log))
	s.spawnAgent()
	s.awaitMetric("backlog_events", lines+messages)
	s.startHub()
	s.awaitAll(messages)
}

func TestABacklogOfManyLogsDrainsWithFewDescriptors(t *testing.T) {
	t.Parallel()
	const logs, linesAtOnce, noiseSize = 100, 50, 3000
	rounds := 1
	if *full {
		rounds = 1 << 30 / (logs * linesAtOnce * noiseSize)
	}
	s := newSite(t)
	s.stopHub()
	s.config.HTTP, s.config.Logs = testkit.FreeAddress(t), []string{filepath.Join(s.dir, "*.log")}
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, noiseSize)
	for n := range rounds * logs {
		var lines strings.Builder
		for range linesAtOnce { // failed requests whose paths do not compress
			_, _ = random.Read(noise)
			fmt.Fprintf(&lines, `203.0.113.1 - - [02/Nov/2026:10:00:00 +0000] "GET /%s.mp4 HTTP/1.1" 404 0 "-" "-"`+"\n", base64.RawURLEncoding.EncodeToString(noise))
		}
		s.Append(filepath.Join(s.dir, fmt.Sprint("site", n%logs, ".log")), lines.String())
	}
	events := rounds * logs * linesAtOnce
	process := s.spawnAgent("sh", "-c", `ulimit -n 64 && exec "$0"`)
	if *full {
		s.awaitSaid("raise --spool-max")
	} else {
		s.awaitMetric("backlog_events", events)
	}
	t.Log(len(s.spoolFiles()), "spool files")
	s.startHub()
	testkit.Eventually(t, func() error {
		got := s.status().Stream.Events
		return want(got == int64(events), "the hub has %d events of %d: %s", got, events, &s.said)
	})
	s.stopHub() // which seals
	s.startHub()
	testkit.Eventually(t, func() error { return want(len(s.spoolFiles()) == 1, "the spool has %q", s.spoolFiles()) })
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
	t.Logf("%s", regexp.MustCompile(`VmHWM.*`).Find(status))
}

// The model is a count: every line that is written survives in some file, so the hub must have each once.
func TestRandomWritesRotationsEditsKillsOutagesAndRestores(t *testing.T) {
	t.Parallel()
	for range 2 {
		seed := cmp.Or(*seed, rand.Uint64())
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			s.Log(s.log, fewestLines)
			s.spawnAgent()
			hubUp, backups := true, []string(nil)
			for step := range 120 {
				switch choice := random.IntN(20); {
				case choice < 3:
					s.stopAgent()
					s.disturb(random, step)
					s.spawnAgent()
				case choice == 3 && hubUp:
					s.stopHub()
					hubUp = false
					backups = append(backups, s.copyOf(s.hubData))
					if random.IntN(2) == 0 {
						s.hubData = s.copyOf(backups[random.IntN(len(backups))])
					}
				case choice < 6 && !hubUp:
					s.startHub()
					hubUp = true
				case choice == 6:
					s.Log(s.log, 2*fewestLines)
					s.edit(random, step, func(lines []string) []string {
						line := 1 + random.IntN(len(lines)-1)
						return slices.Delete(lines, line, line+1)
					})
				case choice == 7 && hubUp:
					// An overlap of a line or two proves no copy, so the hub must have more, and not go back to less.
					s.Log(s.log, 2*fewestLines)
					s.awaitAll(0)
					backups = nil
					if random.IntN(2) == 0 {
						s.rename(fmt.Sprint("host", step))
					} else {
						s.edit(random, step, func(lines []string) []string { return lines[random.IntN(len(lines)/2):] })
					}
				default:
					s.disturb(random, step)
				}
				time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond) // a random moment, not a wait
			}
			if !hubUp {
				s.startHub()
			}
			s.awaitAll(0)
			s.Log(s.log, 1)
			s.awaitAll(0)
		})
	}
}

// fewestLines is enough for the hub to know a copy of a log by, wherever it comes from.
const fewestLines = 4

// edit changes the log as "sed -i.N" does, which leaves the old text in a copy.
func (s *site) edit(random *rand.Rand, step int, change func(lines []string) []string) {
	if random.IntN(2) == 0 {
		s.stopAgent()
		defer s.spawnAgent()
	}
	old, err := os.ReadFile(s.log)
	s.must(err)
	edited := strings.Join(change(slices.Collect(strings.Lines(string(old)))), "")
	scratch := filepath.Join(s.dir, "scratch")
	s.must(os.WriteFile(fmt.Sprint(s.log, ".", step), old, 0o600))
	s.must(os.WriteFile(scratch, []byte(edited), 0o600))
	s.must(os.Rename(scratch, s.log))
}

// rename starts the agent again under another name, with an empty spool.
func (s *site) rename(name string) {
	s.stopAgent()
	s.config.Invite = ask[jetstream.Invite](s, api.InviteSubject, api.InviteRequest{Name: name})
	s.config.Data = s.TB.TempDir()
	s.spawnAgent()
}

// disturb writes to the log, and may rotate it.
func (s *site) disturb(random *rand.Rand, step int) {
	lines := s.Lines(fewestLines + random.IntN(1<<random.IntN(13)))
	cut := random.IntN(len(lines))
	s.Append(s.log, lines[:cut])
	time.Sleep(time.Duration(random.IntN(5)) * time.Millisecond)
	rotated := fmt.Sprint(s.log, ".", step)
	switch random.IntN(10) {
	case 0: // the server finishes its write in the renamed file
		s.must(os.Rename(s.log, rotated))
		s.Append(rotated, lines[cut:])
	case 1:
		s.Append(s.log, lines[cut:])
		s.CopyTruncate(s.log, rotated)
	case 2: // the last line has no newline
		s.Append(s.log, lines[cut:len(lines)-1])
		s.must(os.Rename(s.log, rotated))
	default:
		s.Append(s.log, lines[cut:])
		return
	}
	if random.IntN(2) == 0 {
		s.Compress(rotated)
	}
}

func want(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
