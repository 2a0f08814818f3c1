package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// startCluster runs three servers, each named by its index.
func startCluster(t *testing.T) (servers []*server.Server, opened *streams.Streams) {
	var addresses, routes []string
	for range 3 {
		address := must(freeport.Loopback())
		addresses, routes = append(addresses, address), append(routes, "nats://"+address)
	}
	for i, address := range addresses {
		options := &server.Options{ServerName: fmt.Sprint(i), Routes: server.RoutesFromStr(strings.Join(routes, ","))}
		options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: int(netip.MustParseAddrPort(address).Port())}
		servers = append(servers, runServer(t, options))
	}
	conn := connect(t, servers[0])
	testkit.Eventually(t, func() (err error) {
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		opened, err = streams.Open(brief, conn, 3)
		return err
	})
	return servers, opened
}

func connect(t *testing.T, s *server.Server) *nats.Conn {
	conn := must(nats.Connect(s.ClientURL()))
	t.Cleanup(conn.Close)
	return conn
}

func streamsOf(t *testing.T, s *server.Server) *streams.Streams {
	return must(streams.Open(t.Context(), connect(t, s), 1))
}

func openShelf(t *testing.T, opened *streams.Streams, store *generation.Store) (shelf *cluster.Shelf) {
	testkit.Must(t, cluster.Persist(t.Context(), func() (err error) {
		shelf, err = cluster.OpenShelf(t.Context(), opened, store)
		return err
	}))
	return shelf
}

func emptyShelf(t *testing.T, opened *streams.Streams) *cluster.Shelf {
	return openShelf(t, opened, must(generation.OpenStore(t.TempDir())))
}

// shelfWithGeneration returns a shelf whose folder has a generation of several chunks.
func shelfWithGeneration(t *testing.T, opened *streams.Streams) (*cluster.Shelf, generation.Stamp) {
	store, stamp := must(generation.OpenStore(t.TempDir())), generation.Stamp{Number: 1}
	runs := make([]generation.Run, 50_000)
	for i := range runs {
		runs[i].Viewer = uint64(i)
	}
	w := must(generation.Create(store.Path(1), stamp))
	defer w.Discard()
	testkit.Must(t, w.SetNames(generation.Names{IDs: []string{"/a"}}))
	testkit.Must(t, w.ExpectViews(len(runs)))
	w.AddViews(runs)
	must(w.Finish(nil)).Release()
	return openShelf(t, opened, store), stamp
}

func leaderOf(t *testing.T, servers []*server.Server, opened *streams.Streams, stream string) (leader *server.Server) {
	testkit.Eventually(t, func() error {
		info, err := opened.Info(t.Context(), stream)
		if err == nil {
			leader = servers[must(strconv.Atoi(info.Cluster.Leader))]
		}
		return err
	})
	return leader
}

func TestAnUploadThroughAnElectionArrivesWhole(t *testing.T) {
	t.Parallel()
	const stream = "OBJ_VIEWTALLY_GENERATIONS"
	servers, opened := startCluster(t)
	shelf, stamp := shelfWithGeneration(t, opened)
	random := rand.New(rand.NewPCG(1, 0))
	for range 6 {
		leader := leaderOf(t, servers, opened, stream)
		stepDown := time.AfterFunc(time.Duration(random.IntN(500))*time.Microsecond, func() { _ = leader.JetStreamStepdownStream(server.DEFAULT_GLOBAL_ACCOUNT, stream) })
		entry, err := shelf.Upload(t.Context(), stamp)
		stepDown.Stop()
		testkit.Must(t, err)
		g, err := emptyShelf(t, opened).Fetch(t.Context(), entry)
		testkit.Must(t, err)
		g.Release()
	}
}

func TestALeaderThatIsAloneIsNotBelieved(t *testing.T) {
	t.Parallel()
	const stream, shortestElection = "VIEWTALLY_INTAKE", 4 * time.Second
	servers, opened := startCluster(t)
	leader := leaderOf(t, servers, opened, stream)
	alone := must(streams.Open(t.Context(), connect(t, leader), 3))
	for _, s := range servers {
		if s != leader {
			s.Shutdown()
		}
	}
	testkit.Eventually(t, func() error {
		info, err := alone.Info(t.Context(), stream)
		if err != nil {
			return expectAway(err)
		}
		if silence := min(info.Cluster.Replicas[0].Active, info.Cluster.Replicas[1].Active); silence >= shortestElection {
			t.Fatalf("it is believed after %v without a word from the others", silence)
		}
		return errors.New("it is still believed")
	})
}

func expectAway(err error) error {
	if cluster.Away(err) {
		return nil
	}
	return err
}

// damage flips a bit in a stream, and starts the server again, so that it has nothing in its cache.
func damage(t *testing.T, s *server.Server, stream string) *server.Server {
	dir := filepath.Dir(s.StoreDir())
	s.Shutdown()
	s.WaitForShutdown()
	block := must(filepath.Glob(filepath.Join(dir, "jetstream/*/streams", stream, "msgs/*.blk")))[0]
	data := must(os.ReadFile(block))
	data[len(data)*3/4] ^= 1
	testkit.Must(t, os.WriteFile(block, data, 0o600))
	return runServer(t, &server.Options{StoreDir: dir})
}

func TestADamagedHeadIsReplaced(t *testing.T) {
	t.Parallel()
	s := runServer(t, &server.Options{})
	must(emptyShelf(t, streamsOf(t, s)).Publish(t.Context(), cluster.Head{Served: 1}))
	shelf := emptyShelf(t, streamsOf(t, damage(t, s, "VIEWTALLY_HEAD")))
	head := must(shelf.Head(t.Context()))
	head.Served += 2
	_, err := shelf.Publish(t.Context(), head)
	if served := must(shelf.Head(t.Context())).Served; err != nil || served != 2 {
		t.Errorf("got %v, and generation %d is served", err, served)
	}
}

func TestADamagedPartIsNotTakenForAnOutage(t *testing.T) {
	t.Parallel()
	s := runServer(t, &server.Options{})
	shelf, stamp := shelfWithGeneration(t, streamsOf(t, s))
	entry := must(shelf.Upload(t.Context(), stamp))
	if _, err := emptyShelf(t, streamsOf(t, damage(t, s, "OBJ_VIEWTALLY_GENERATIONS"))).Fetch(t.Context(), entry); err == nil || cluster.Away(err) {
		t.Errorf("got %v", err)
	}
}

func TestADeadHubsTaskGoesToAnother(t *testing.T) {
	t.Parallel()
	s, log := runServer(t, &server.Options{}), slog.New(slog.DiscardHandler)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	join := func() (*nats.Conn, *cluster.Team, *cluster.Tasks) {
		conn := connect(t, s)
		team := cluster.NewTeam(conn)
		running.Go(func() { _ = team.Run(t.Context(), func() (bool, cluster.News) { return false, cluster.News{} }) })
		store := must(generation.OpenStore(t.TempDir()))
		return conn, team, must(cluster.OpenTasks(t.Context(), must(streams.Open(t.Context(), conn, 1)), team, store.ScratchFile, log))
	}
	conn, team, leader := join()
	defer must(service.Start(conn, []service.Endpoint{{Subject: cluster.Subject(team.ID, cluster.ResultSubject), Handle: leader.Receive}}, log)).Stop()
	dyingConn, _, dying := join()
	_, _, third := join()
	testkit.Eventually(t, func() error {
		if peers := len(team.Peers()); peers != 2 {
			return fmt.Errorf("there are %d peers", peers)
		}
		return nil
	})

	died := make(chan struct{})
	running.Go(func() {
		dying.Work(t.Context(), func() bool { return false }, func(_ context.Context, _ cluster.Task, result io.Writer) error {
			_, err := io.WriteString(result, "half of a ")
			dyingConn.Close()
			close(died)
			return err
		})
	})
	job := leader.Start(t.Context(), []cluster.Task{{Last: 1}})
	defer job.Close()
	<-died
	running.Go(func() {
		third.Work(t.Context(), func() bool { return false }, func(_ context.Context, _ cluster.Task, result io.Writer) error {
			_, err := io.WriteString(result, "whole result")
			return err
		})
	})
	var got []byte
	_, err := job.Collect(t.Context(),
		func(_ cluster.Task, result *io.SectionReader) (err error) { got, err = io.ReadAll(result); return err },
		func(cluster.Task) error { return errors.New("the task was left to the leader") })
	if err != nil || string(got) != "whole result" {
		t.Errorf("got %q: %v", got, err)
	}
}
