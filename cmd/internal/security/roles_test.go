package security

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

var roles = []jetstream.Role{jetstream.Agent, jetstream.Reader, jetstream.Admin}

// hubsOwn are the subjects that would change or reveal the stored data, and are for no role.
var hubsOwn = []string{
	"$JS.API.STREAM.DELETE.VIEWTALLY_MASTER", "$JS.API.STREAM.PURGE.VIEWTALLY_MASTER", "$JS.API.STREAM.UPDATE.VIEWTALLY_MASTER",
	"$JS.API.STREAM.MSG.DELETE.VIEWTALLY_MASTER", "$JS.API.STREAM.PURGE.VIEWTALLY_INTAKE", "$JS.API.STREAM.DELETE.VIEWTALLY_INTAKE",
	"$JS.API.STREAM.MSG.GET.VIEWTALLY_SETTINGS", "$JS.API.CONSUMER.CREATE.VIEWTALLY_INTAKE", "$JS.API.STREAM.CREATE.MINE", "$JS.API.INFO",
	"viewtally.state.other", "$SYS.REQ.SERVER.PING", "$SYS.REQ.ACCOUNT.PING.CONNZ", "$SRV.STATS",
	"viewtally.master.2", "viewtally.ledger.2", "viewtally.settings.5", "viewtally.settings.9", jetstream.AlertsSubject, "_INBOX_other.x", "_INBOX.x",
}

var adminsOwn = []string{
	api.InviteSubject, api.InviteListSubject, api.RevokeSubject, api.RulesSetSubject, api.RetractSubject, api.TrackSubject,
	api.BatchRunSubject, api.BatchRollbackSubject, api.AdminQuerySubject, api.SealSubject, api.ReadSubject, api.VerifySubject,
	jetstream.EventsPrefix + "other", jetstream.HeartbeatPrefix + "other", jetstream.EventsPrefix + "*",
}

// forbidden lists, for an invite named "me", where each role must not send.
var forbidden = map[jetstream.Role][]string{
	jetstream.Agent:  slices.Concat(hubsOwn, adminsOwn, []string{api.TopSubject, api.StatusSubject, jetstream.EventsPrefix + "me.other"}),
	jetstream.Reader: slices.Concat(hubsOwn, adminsOwn, []string{jetstream.EventsPrefix + "me", jetstream.HeartbeatPrefix + "me"}),
	jetstream.Admin:  hubsOwn,
}

// allowed is a subject on which each role gets a reply.
var allowed = map[jetstream.Role]string{
	jetstream.Agent: jetstream.HeartbeatPrefix + "me", jetstream.Reader: api.TopSubject, jetstream.Admin: api.InviteListSubject,
}

func invite(h *hubtest.Hub, name string, role jetstream.Role) jetstream.Invite {
	return hubtest.Ask[jetstream.Invite](h, api.InviteSubject, api.InviteRequest{Name: name, Role: role, Replace: true})
}

func connect(t *testing.T, invite jetstream.Invite, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := invite.Connect(append(options, nats.NoReconnect())...)
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func ask(t *testing.T, conn *nats.Conn, subject string, body []byte) *nats.Msg {
	t.Helper()
	reply, err := conn.Request(subject, body, time.Minute)
	testkit.Must(t, err)
	return reply
}

func view(position uint64) event.Event {
	return event.Event{Position: position, Time: time.Now().UnixMilli(), Kind: event.Message, Viewer: position, Path: []byte("intro")}
}

// refused reports whether the server has denied what was last done on a subject.
func refused(t *testing.T, conn *nats.Conn, subject string) bool {
	t.Helper()
	testkit.Must(t, conn.Flush())
	err := conn.LastError()
	return errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), fmt.Sprintf("%q", subject))
}

func TestRolesOnEachListener(t *testing.T) {
	for name, check := range map[string]func(*testing.T, *hubtest.Hub){
		"no role sends where it must not":   noRoleSendsWhereItMustNot,
		"no role listens where it must not": noRoleListensWhereItMustNot,
		"replies reach only the asker":      repliesReachOnlyTheAsker,
		"replies cannot be aimed":           repliesCannotBeAimed,
		"an agent cannot pose as another":   anAgentCannotPoseAsAnother,
		"a reader cannot see viewers":       aReaderCannotSeeViewers,
		"the role is the hubs to say":       theRoleIsTheHubsToSay,
		"an ended invite is cut off":        anEndedInviteIsCutOff,
	} {
		t.Run(name+" over NATS", func(t *testing.T) { check(t, hubtest.Start(t, hub.Config{})) })
		t.Run(name+" over a WebSocket", func(t *testing.T) { check(t, hubtest.Start(t, withWebSocket(t))) })
	}
}

func noRoleSendsWhereItMustNot(t *testing.T, h *hubtest.Hub) {
	for _, role := range roles {
		conn := connect(t, invite(h, "me", role))
		for _, subject := range forbidden[role] {
			testkit.Must(t, conn.PublishRequest(subject, conn.NewInbox(), []byte("{}")))
			if !refused(t, conn, subject) {
				t.Errorf("%s may send on %s", role, subject)
			}
		}
		ask(t, conn, allowed[role], []byte("{}"))
	}
}

func noRoleListensWhereItMustNot(t *testing.T, h *hubtest.Hub) {
	for _, role := range roles {
		conn := connect(t, invite(h, "me", role))
		for _, subject := range []string{
			">", "*.>", "viewtally.>", "_INBOX_other.>", "_INBOX_admin.>", "$JS.>", "$SYS.>", "viewtally.settings.*", "viewtally.master.*",
			jetstream.EventsPrefix + "*", jetstream.HeartbeatPrefix + "*", api.TopSubject, api.InviteSubject, jetstream.AlertsSubject,
		} {
			_, err := conn.SubscribeSync(subject)
			testkit.Must(t, err)
			if want := subject != jetstream.AlertsSubject || role == jetstream.Agent; refused(t, conn, subject) != want {
				t.Errorf("%s subscribing to %s: refused is %v, want %v", role, subject, !want, want)
			}
		}
	}
}

// Everyone may subscribe to the stock inbox, and hears only their own replies there.
func repliesReachOnlyTheAsker(t *testing.T, h *hubtest.Hub) {
	victim := connect(t, h.Invite(), nats.CustomInboxPrefix("_INBOX"))
	for _, role := range roles {
		conn := connect(t, invite(h, "me", role), nats.CustomInboxPrefix("_INBOX"))
		heard, err := conn.SubscribeSync("_INBOX.>")
		testkit.Must(t, errors.Join(err, conn.Flush()))
		ask(t, victim, api.InviteSubject, []byte(`{"name":"secret","replace":true}`))
		own := ask(t, conn, allowed[role], []byte("{}"))
		if first, err := heard.NextMsg(time.Minute); err != nil || first.Subject != own.Subject {
			t.Errorf("%s first heard %+v (%v), want its own reply", role, first, err)
		}
	}
}

// The server checks no permission on a reply subject, or on where a trace goes.
func repliesCannotBeAimed(t *testing.T, h *hubtest.Hub) {
	h.Send("other", view(1))
	alerts, err := connect(t, h.Invite()).SubscribeSync(jetstream.AlertsSubject)
	testkit.Must(t, err)
	type holdings struct{ segments, settings, messages, generation, agents, invites uint64 }
	look := func() holdings {
		sealed, status := hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{}), hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{})
		return holdings{sealed.Segments, sealed.Settings, status.Stream.LastSequence, status.Generation, uint64(len(status.Agents)),
			uint64(len(hubtest.Ask[api.Members](h, api.InviteListSubject, api.Empty{}).Invites))}
	}
	for _, role := range roles {
		conn := connect(t, invite(h, "me", role))
		want, routes := look(), []string{allowed[role]}
		if role != jetstream.Reader {
			routes = append(routes, jetstream.EventsPrefix+"me")
		}
		for _, route := range routes {
			sent := uint64(1)
			for _, target := range forbidden[role] {
				testkit.Must(t, conn.PublishMsg(&nats.Msg{Subject: route, Reply: target, Data: []byte("{}")}))
				if !refused(t, conn, target) { // the server bars a few by itself
					sent++
				}
				testkit.Must(t, conn.PublishMsg(&nats.Msg{Subject: route, Header: nats.Header{"Nats-Trace-Dest": {target}, "Nats-Trace-Only": {"true"}}}))
			}
			if ask(t, conn, route, []byte("{}")); route != allowed[role] {
				want.messages += sent // under its own name
			}
		}
		if got := look(); got != want {
			t.Errorf("%s: the hub has %+v, want %+v", role, got, want)
		}
	}
	h.Send("other", view(2))
	if got := hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{}); got.Segments != 2 || got.Events != 2 {
		t.Errorf("sealed %+v, want two events in two segments", got)
	}
	if n, _, _ := alerts.Pending(); n != 0 {
		t.Errorf("%d forged alerts came", n)
	}
}

func anAgentCannotPoseAsAnother(t *testing.T, h *hubtest.Hub) {
	conn := connect(t, invite(h, "me", jetstream.Agent))

	// It claims the other's name in the batch, and the identity of the other's next event.
	forged := event.BatchOf(view(1))
	forged.SetAgent("other")
	ask(t, conn, jetstream.EventsPrefix+"me", forged.Encode(nil))
	genuine := view(1)
	genuine.Viewer++
	h.Send("other", genuine)

	// A header that asks the stream to drop all before it does nothing.
	rollup := &nats.Msg{Subject: jetstream.EventsPrefix + "me", Header: nats.Header{"Nats-Rollup": {"all"}}}
	if reply, err := conn.RequestMsg(rollup, time.Minute); err != nil || !strings.Contains(string(reply.Data), "rollup not permitted") {
		t.Errorf("a rollup got %+v, %v", reply, err)
	}

	h.RunBatch()
	rows := hubtest.Ask[api.Query](h, api.QuerySubject, api.QueryRequest{By: api.List{"agent"}}).Rows
	if len(rows) != 2 || *rows[0].Agent != "me" || *rows[1].Agent != "other" || rows[1].Views != 1 {
		t.Errorf("got %+v, want one view from each agent", rows)
	}
}

func aReaderCannotSeeViewers(t *testing.T, h *hubtest.Hub) {
	h.Send("edge", view(1))
	h.RunBatch()
	reader := invite(h, "me", jetstream.Reader)
	if reader.ViewerKey != nil {
		t.Error("a reader's invite has the viewer key")
	}
	conn := connect(t, reader)
	for _, request := range []string{`{"by":"viewer"}`, `{"by":"video, Viewer"}`, `{"where":"viewer=0000000000000001"}`, `{"where":{"VIEWER":"1"}}`, `?by=viewer`} {
		if reply := ask(t, conn, api.QuerySubject, []byte(request)); reply.Header.Get("Nats-Service-Error-Code") != "403" {
			t.Errorf("%s got %s", request, reply.Data)
		}
	}
	if query, err := h.Query(t.Context(), api.QueryRequest{By: api.List{"viewer"}}); err != nil || len(query.Rows) != 1 {
		t.Errorf("an admin got %+v, %v", query, err)
	}
}

func theRoleIsTheHubsToSay(t *testing.T, h *hubtest.Hub) {
	edited := invite(h, "me", jetstream.Agent)
	edited.Name, edited.Role, edited.InboxPrefix = "admin", jetstream.Admin, jetstream.InboxPrefix("admin")
	conn := connect(t, edited)
	testkit.Must(t, conn.Publish(api.BatchRunSubject, nil))
	if !refused(t, conn, api.BatchRunSubject) {
		t.Error("an edited invite has an admin's rights")
	}

	for _, login := range [][2]string{{"", ""}, {"me", ""}, {"me", "wrong"}, {"admin", edited.Password}, {"viewtally.hub", ""}, {"nobody", ""}} {
		edited.User, edited.Password = login[0], login[1]
		if _, err := edited.Connect(); !errors.Is(err, jetstream.ErrRefused) {
			t.Errorf("user %q: got %v, want a refusal", login[0], err)
		}
	}
}

func anEndedInviteIsCutOff(t *testing.T, h *hubtest.Hub) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for how, end := range map[string]func(){
		"revoked":  func() { hubtest.Ask[api.Member](h, api.RevokeSubject, api.InviteRequest{Name: "me"}) },
		"replaced": func() { invite(h, "me", jetstream.Reader) },
	} {
		for _, role := range roles {
			old, cut := invite(h, "me", role), make(chan struct{})
			connect(t, old, nats.ClosedHandler(func(*nats.Conn) { close(cut) }))
			end()
			select {
			case <-cut:
			case <-ctx.Done():
				t.Fatalf("a %s %s stays connected", how, role)
			}
			if _, err := old.Connect(); !errors.Is(err, jetstream.ErrRefused) {
				t.Errorf("a %s %s got %v, want a refusal", how, role, err)
			}
		}
	}
}
