package agent

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/follow"
	"github.com/viewtally/viewtally/agent/forward"
	"github.com/viewtally/viewtally/agent/httpin"
	"github.com/viewtally/viewtally/agent/mqttin"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/agent/telemetry"
)

const clockMark = "clock"

// parts are what runs on one opening of the spool.
type parts struct {
	config   Config
	link     *link
	board    *notice.Board
	edge     *edge.Edge
	spool    *spool.Spool
	follower *follow.Follower
	servers  []server

	telemetry  *telemetry.Reader
	subscriber *mqttin.Subscriber // nil without a broker
}

type server struct {
	listener net.Listener
	handler  http.Handler
}

func runParts(ctx context.Context, config Config, link *link, board *notice.Board) (err error) {
	p := &parts{config: config, link: link, board: board, telemetry: telemetry.NewReader(time.Now)}
	if p.edge, err = edge.New(config.Edge, link.invite.ViewerKey); err != nil {
		return err
	}
	defer p.edge.Close()
	if err := p.openSpool(); err != nil {
		return err
	}
	defer p.spool.Close()
	p.follower, err = follow.New(follow.Options{Logs: config.Logs, Edge: p.edge, Spool: p.spool, Flush: config.Flush, Board: board})
	if err != nil {
		return err
	}
	if err := p.listen(p.spool.NewFunnel(config.Flush)); err != nil {
		for _, s := range p.servers {
			s.listener.Close()
		}
		return err
	}

	forwarder := &forward.Forwarder{Spool: p.spool, Name: link.name, Board: board, Invite: link.nextInvite, Contact: link.contact, Report: p.report}
	if len(config.Logs) > 0 {
		forwarder.Logs = p.follower
	}
	// The forwarder outlives the inputs, to send what they store as they stop.
	forwarding, stopForwarding := context.WithCancel(context.WithoutCancel(ctx))
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return forwarder.Run(forwarding) })
	group.Go(func() error {
		defer stopForwarding()
		err := p.runInputs(reading)
		if ctx.Err() != nil {
			p.awaitDelivery()
		}
		return err
	})
	return group.Wait()
}

func (p *parts) runInputs(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { p.spool.Run(ctx); return nil })
	if p.subscriber != nil {
		group.Go(func() error { p.subscriber.Run(ctx); return nil })
	}
	for _, s := range p.servers {
		group.Go(func() error { return httpin.Serve(ctx, s.listener, s.handler) })
	}
	if len(p.config.Logs) > 0 {
		p.follower.Run(ctx)
	}
	<-ctx.Done()
	return group.Wait()
}

// awaitDelivery gives the last events a moment to reach the hub, since a
// container's spool may end with it.
func (p *parts) awaitDelivery() {
	p.spool.WakeSender()
	for deadline := time.Now().Add(time.Second); p.link.connected.Load() && p.spool.Usage().Backlog > 0 && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
}

// openSpool opens the spool of the invite's hub. Each hub has its own, because
// to any other the same lines would be new events by new viewers.
func (p *parts) openSpool() (err error) {
	hash := p.edge.KeyedHash()
	hash.Write([]byte("spool"))
	root, name := filepath.Join(p.config.Data, "spool"), hex.EncodeToString(hash.Sum(nil)[:4])
	p.spool, err = spool.Open(spool.Options{Dir: filepath.Join(root, name), Owner: p.link.name, Max: p.config.SpoolMax, Board: p.board})
	entries, _ := os.ReadDir(root) // only for a warning
	for _, entry := range entries {
		if other := filepath.Join(root, entry.Name()); entry.IsDir() && entry.Name() != name {
			p.board.Raise("spool: "+other, fmt.Sprintf("%s was spooled for another hub, and is not sent to this one; "+
				"run the agent with that hub's invite to deliver it, or delete it and restart the agent", other))
		}
	}
	return err
}

// listen opens the inputs that acknowledge what they are sent.
func (p *parts) listen(funnel *spool.Funnel) (err error) {
	p.telemetry.Resume(funnel.Mark(clockMark))
	funnel.Keep(clockMark, p.telemetry.Mark)
	if broker := p.config.MQTT; broker.URL != "" {
		broker.ClientID = cmp.Or(broker.ClientID, "viewtally-"+p.link.name)
		p.subscriber, err = mqttin.New(mqttin.Options{Config: broker, Reader: p.telemetry, Store: funnel, Board: p.board, Logger: p.config.Logger})
		if err != nil {
			return err
		}
	}
	api := &httpin.API{Edge: p.edge, Telemetry: p.telemetry, Store: funnel, Token: p.config.HTTPToken, Health: p.spool.Health, Metrics: p.writeMetrics}
	if err := p.addServer("--http", p.config.HTTP, api.Handler(), api.Check); err != nil {
		return err
	}
	if err := p.addServer("--metrics", p.config.Metrics, api.Monitor(), anywhere); err != nil {
		return err
	}
	if p.config.Beacon == "" {
		return nil
	}
	beacons, err := httpin.NewBeacons(p.edge, funnel, p.config.AllowOrigins)
	if err != nil {
		return err
	}
	if len(p.config.AllowOrigins) == 0 {
		p.config.Logger.Warn("beacons are taken only from pages on the beacon's own host; name others with --allow-origin")
	}
	return p.addServer("--beacon", p.config.Beacon, beacons.Handler(), anywhere)
}

func anywhere(*net.TCPAddr) error { return nil }

func (p *parts) addServer(flag, address string, handler http.Handler, check func(*net.TCPAddr) error) error {
	if address == "" {
		return nil
	}
	listener, err := httpin.Listen(flag, address, check)
	if err != nil {
		return err
	}
	p.servers = append(p.servers, server{listener, handler})
	p.config.Logger.Info("listening", flag[len("--"):], listener.Addr().String())
	return nil
}
