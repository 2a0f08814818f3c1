package network

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/internal/testkit"
)

var (
	roundTrip = flag.Duration("round-trip", 3*time.Second, "of BenchmarkLossyLink")
	loss      = flag.Float64("loss", 0.05, "the share of packets that BenchmarkLossyLink loses, each way")
	lines     = flag.Int("lines", 100_000, "in the log of BenchmarkLossyLink")
)

const hubIP, agentIP = "192.0.2.1", "192.0.2.2"

// BenchmarkLossyLink has an agent deliver a log, and commands ask questions, over
// the kernel's own TCP on a link that delays and loses packets. It needs root.
func BenchmarkLossyLink(b *testing.B) {
	for scheme, flags := range map[string][]string{
		"tls": {"--listen", "0.0.0.0:4222", "--advertise", hubIP},
		"wss": {"--listen", "127.0.0.1:4222", "--websocket", "0.0.0.0:443", "--advertise", hubIP},
	} {
		b.Run(scheme, func(b *testing.B) {
			for b.Loop() {
				deliverOverLoss(b, flags)
			}
		})
	}
}

func deliverOverLoss(b *testing.B, hubFlags []string) {
	s := newSite(b, *lines)
	// What this thread starts or dials is in the namespace that it is in at the time.
	runtime.LockOSThread()
	agentSide := newNamespace(b, agentIP, hubIP)
	hubSide := newNamespace(b, hubIP, agentIP)
	for direction, ends := range [][2]*os.File{{agentSide.wire, hubSide.wire}, {hubSide.wire, agentSide.wire}} {
		seed := rand.Uint64()
		b.Logf("direction %d has the seed %d", direction, seed)
		random := rand.New(rand.NewPCG(seed, 0))
		go relay(ends[0], ends[1], *roundTrip/2, func() bool { return random.Float64() < *loss })
	}
	hub := s.hub(hubFlags...)
	_, err := s.Invite(b.Context(), "edge")
	testkit.Must(b, err)
	_, err = s.Run(b.Context(), "invite", "laptop", "--role", "reader", "--out", "laptop.invite")
	testkit.Must(b, err)

	agentSide.enter(b)
	began := time.Now()
	agent := s.agent(nil)
	hubSide.enter(b)
	s.wantTruth(agent, 20*time.Minute)
	b.ReportMetric(time.Since(began).Seconds(), "s/delivery")

	agentSide.enter(b)
	s.askMany(b)
	b.ReportMetric(float64(strings.Count(agent.Log(), "level=WARN")), "agent-warnings")
	b.Logf("%d requests\nthe agent said:\n%sthe hub said:\n%s", rig.Requests(s.truth), agent.Log(), hub.Log())
}

// askMany runs commands side by side, since each meets other losses.
func (s *site) askMany(b *testing.B) {
	const commands = 40
	began := time.Now()
	took := make([]time.Duration, commands)
	var failed atomic.Int64
	var running sync.WaitGroup
	for i := range commands {
		var complaint bytes.Buffer
		command := s.Command(b.Context(), "top", "--invite", "laptop.invite")
		command.Stderr = &complaint
		testkit.Must(b, command.Start())
		running.Go(func() {
			if err := command.Wait(); err != nil {
				b.Logf("a command failed: %s", &complaint)
				failed.Add(1)
			}
			took[i] = time.Since(began)
		})
	}
	running.Wait()
	slices.Sort(took)
	b.ReportMetric(took[commands/2].Seconds(), "s/median-question")
	b.ReportMetric(took[commands-1].Seconds(), "s/slowest-question")
	b.ReportMetric(float64(failed.Load()), "failed-questions")
}

// A namespace is a host whose only way out is a TUN device.
type namespace struct {
	handle *os.File
	wire   *os.File // reads what the host sends, and takes what it receives
}

// newNamespace moves the calling thread into a new one.
func newNamespace(b *testing.B, ip, peer string) namespace {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		b.Fatalf("a network namespace needs root: %v", err)
	}
	handle, err := os.Open("/proc/thread-self/ns/net")
	testkit.Must(b, err)
	device, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	testkit.Must(b, err)
	request, err := unix.NewIfreq("wire")
	testkit.Must(b, err)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	testkit.Must(b, unix.IoctlIfreq(device, unix.TUNSETIFF, request))
	n := namespace{handle: handle, wire: os.NewFile(uintptr(device), "wire")}
	b.Cleanup(func() {
		n.wire.Close()
		n.handle.Close()
	})
	for _, command := range []string{
		"link set lo up", "link set wire up", "address add " + ip + "/32 dev wire",
		// Cubic is the usual default, and suffers most from loss.
		"route add " + peer + " dev wire congctl cubic",
	} {
		if output, err := exec.Command(testkit.Need(b, "ip"), strings.Fields(command)...).CombinedOutput(); err != nil {
			b.Fatalf("ip %s: %v: %s", command, err, output)
		}
	}
	return n
}

func (n namespace) enter(b *testing.B) {
	testkit.Must(b, unix.Setns(int(n.handle.Fd()), unix.CLONE_NEWNET))
}
