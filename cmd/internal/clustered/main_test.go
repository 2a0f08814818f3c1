package clustered

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

var bin string

func TestMain(m *testing.M) { rig.Main(m, &bin, rig.BuildNATS) }

// A fleet is a cluster with its hubs, and a client of them.
type fleet struct {
	*rig.Cluster
	tb     testing.TB
	ctx    context.Context
	hubs   []*rig.Process
	client *api.Client
}

func newSite(tb testing.TB) *rig.Site {
	site, err := rig.NewSite(bin, tb.TempDir())
	testkit.Must(tb, err)
	tb.Cleanup(func() {
		site.Close()
		if logs, _ := filepath.Glob(site.Path("hub*.out")); tb.Failed() {
			for _, path := range logs {
				tb.Logf("%s:\n%s", filepath.Base(path), (&rig.Process{Output: path}).Log())
			}
		}
	})
	return site
}

func newFleet(tb testing.TB, site *rig.Site, limit time.Duration, agents ...string) *fleet {
	cluster, err := site.StartCluster(agents...)
	testkit.Must(tb, err)
	ctx, cancel := context.WithTimeout(tb.Context(), limit)
	tb.Cleanup(cancel)
	return &fleet{Cluster: cluster, tb: tb, ctx: ctx}
}

func (f *fleet) addHub(name string, flags ...string) {
	f.tb.Helper()
	hub, err := f.AddHub(f.ctx, name, flags...)
	testkit.Must(f.tb, err)
	if f.hubs = append(f.hubs, hub); f.client == nil {
		f.client, err = f.Connect()
		testkit.Must(f.tb, err)
		f.tb.Cleanup(f.client.Close)
	}
}

func (f *fleet) run(args ...string) string {
	f.tb.Helper()
	output, err := f.Run(f.ctx, args...)
	testkit.Must(f.tb, err)
	return string(output)
}

func (f *fleet) await(what string, done func() bool) {
	f.tb.Helper()
	if rig.Await(f.ctx, func() (bool, error) { return done(), nil }) != nil {
		f.tb.Fatalf("time ran out before %s", what)
	}
}

// roles returns the hub that holds the lease, and the other.
func (f *fleet) roles() (leader, follower *rig.Process) {
	f.tb.Helper()
	f.await("two hubs had one leader", func() bool {
		team := f.Hubs(f.ctx)
		if len(team) != 2 || team[0].Leads == team[1].Leads {
			return false
		}
		pid := team[slices.IndexFunc(team, func(h api.Hub) bool { return h.Leads })].PID
		if leader, follower = f.hubs[0], f.hubs[1]; follower.PID() == pid {
			leader, follower = follower, leader
		}
		return leader.PID() == pid
	})
	return leader, follower
}

func (f *fleet) invite(name string) jetstream.Invite {
	invite, err := jetstream.ReadInvite(f.Path(name + ".invite"))
	testkit.Must(f.tb, err)
	return invite
}

// everyHub checks enough replies that each of two hubs all but surely gives one.
func (f *fleet) everyHub(after string, check func(api.Top) error) {
	f.tb.Helper()
	for range 16 {
		top, err := f.client.Top(f.ctx, api.TopRequest{Limit: new(0)})
		if err = errors.Join(err, check(top)); err != nil {
			f.tb.Fatalf("after %s: %v (generation %d, warnings %q)", after, err, top.Generation, top.Warnings)
		}
	}
}
