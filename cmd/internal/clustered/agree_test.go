package clustered

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// The steps are those of docs/cluster.md.
func TestMovingToAClusterWhoseHubsAgree(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	f := newFleet(t, site, 3*time.Minute)
	truth, err := rig.WriteLogs(audience.Options{Lines: 400_000, Videos: 500}, f.Path("early.log"), f.Path("late.log"), f.Path("imported.log"))
	testkit.Must(t, errors.Join(err, os.Mkdir(f.Path("logs"), 0o700), os.Rename(f.Path("early.log"), f.Path("logs", "early.log"))))
	old, err := site.StartHub(f.ctx)
	testkit.Must(t, err)
	_, err = site.StartAgent(f.ctx, "edge1", f.Path("logs", "*.log"))
	testkit.Must(t, err)
	f.await("the old hub had events", func() bool {
		status, _ := rig.JSON[api.Status](f.ctx, site, "status")
		return status.Stream.Segments > 0
	})
	_, err = old.Stop()
	testkit.Must(t, errors.Join(err, os.Rename(f.Path("late.log"), f.Path("logs", "late.log"))))
	f.moveFrom(old)
	f.addHub("hub", "--batch-every", "0", "--split-from", "1")
	f.addHub("hub2", "--batch-every", "0", "--split-from", "1")
	testkit.Must(t, f.Admit(f.ctx, "edge1", "agent"))
	f.roles()

	f.run("batch", "run")
	f.run("import", "imported.log")
	f.everyHub("import", func(top api.Top) error {
		if top.Exact {
			return errors.New("the older answer is marked exact")
		}
		return nil
	})
	f.await("the agent had delivered", func() bool {
		top, _ := f.client.Top(f.ctx, api.TopRequest{})
		return top.Total.Requests >= rig.Requests(truth)
	})
	f.await("a recount was exact", func() bool { f.run("batch", "run"); return f.status().Exact })
	f.everyHub("batch run", exactly(truth))

	f.run("track", truth[1].Video, "--title", "Second")
	f.everyHub("track", func(top api.Top) error {
		if len(top.Videos) < 2 || top.Videos[1].Title != "Second" {
			return errors.New("the title is missing")
		}
		return nil
	})
	f.run("retract", "--video", truth[0].Video, "--reason", "a test", "--yes")
	f.everyHub("retract", exactly(truth[1:]))
	f.run("batch", "rollback")
	f.everyHub("rollback", func(top api.Top) error { return rig.Compare(top, truth) })
	testkit.Must(t, os.WriteFile(f.Path("rules.toml"), []byte(`track = "listed"`), 0o600))
	f.run("rules", "set", "rules.toml", "--yes")
	f.everyHub("rules set", exactly(truth[1:2]))
	testkit.Must(t, os.WriteFile(f.Path("rules.toml"), []byte(`track = "all"`), 0o600))
	f.run("rules", "set", "rules.toml", "--yes")

	f.checkPages()
	f.checkShelf()
	f.checkReplySubjects()
	f.run("verify")
	if said := f.run("revoke", "edge1"); !strings.Contains(said, "remove its user") {
		t.Errorf("revoke said %q", said)
	}
}

// moveFrom backs up a hub that no agent can reach, and restores it where the cluster's first hub will be.
func (f *fleet) moveFrom(old *rig.Process) {
	closed, err := freeport.Loopback()
	testkit.Must(f.tb, err)
	old.Args = append(old.Args, "--listen", closed)
	testkit.Must(f.tb, errors.Join(old.Start(), f.AwaitHub(f.ctx, old)))
	f.run("backup", "move.backup")
	_, err = old.Stop()
	testkit.Must(f.tb, errors.Join(err, os.Rename(f.Path("hub"), f.Path("old"))))
	f.run("restore", "move.backup", "--data", f.Path("hub"))
}

func (f *fleet) checkPages() {
	request := api.QueryRequest{By: []string{"viewer", "video", "hour", "referrer", "player", "device", "agent"}, Limit: new(0)}
	for range 8 {
		first, err := api.Call[api.Query](f.ctx, f.client, api.AdminQuerySubject, request)
		testkit.Must(f.tb, err)
		if first.Next == "" {
			f.tb.Fatalf("%d rows fit one page", len(first.Rows))
		}
		_, err = api.Call[api.Query](f.ctx, f.client, api.AdminQuerySubject, api.QueryRequest{Page: first.Next})
		testkit.Must(f.tb, err)
	}
}

// checkShelf leaves what an interrupted upload would, and expects a recount to clear it and the old generations.
func (f *fleet) checkShelf() {
	js := f.jetStream()
	_, err := js.Publish(f.ctx, "$O.VIEWTALLY_GENERATIONS.C.orphan", []byte("chunk"))
	testkit.Must(f.tb, err)
	f.run("batch", "run")
	stream, err := js.Stream(f.ctx, "OBJ_VIEWTALLY_GENERATIONS")
	testkit.Must(f.tb, err)
	if got := stream.CachedInfo().State.NumSubjects; got != 2*5 {
		f.tb.Errorf("the bucket has %d subjects, and five small generations need ten", got)
	}
}

// checkReplySubjects asks from the hubs' own account, where nothing else stops a reply from reaching a stream.
func (f *fleet) checkReplySubjects() {
	js := f.jetStream()
	target := jetstream.EventsPrefix + "posed"
	for range 16 {
		testkit.Must(f.tb, js.Conn().PublishRequest(api.TopSubject, target, nil))
	}
	f.everyHub("replies aimed at a stream", func(api.Top) error {
		if junk := f.status().Stream.Junk; junk > 0 {
			return fmt.Errorf("%d were stored", junk)
		}
		return nil
	})
}
