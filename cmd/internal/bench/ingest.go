package main

import (
	"fmt"
	"os"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
)

// A shipment is what it cost to get one log into a hub.
type shipment struct {
	agentCPU, hubCPU       time.Duration
	agentMemory, hubMemory string
	status                 api.Status
}

// ship has an agent deliver a log to a site's hub, and checks the figures.
func (b *bench) ship(site *rig.Site, hub *rig.Process, client *api.Client, log string) (s shipment, err error) {
	before := cpuOf(hub)
	agent, err := site.StartAgent(b.ctx, "edge", log)
	if err != nil {
		return s, err
	}
	defer agent.Kill()
	err = b.awaitSlowly(func() (bool, error) {
		if agent.Exited() {
			return false, fmt.Errorf("the agent exited: %s", agent.Log())
		}
		s.status, err = client.Status(b.ctx)
		agents := s.status.Agents
		return len(agents) == 1 && agents[0].LinesRead == int64(b.shape.Lines) && agents[0].Events == s.status.Stream.Events, err
	})
	if err != nil {
		return s, err
	}
	s.agentCPU, s.agentMemory, s.hubCPU, s.hubMemory = cpuOf(agent), memoryOf(agent, "VmHWM"), cpuOf(hub)-before, memoryOf(hub, "VmHWM")
	if _, err := client.Recount(b.ctx); err != nil {
		return s, err
	}
	top, err := client.Top(b.ctx, api.TopRequest{Limit: new(0)})
	if err != nil {
		return s, err
	}
	return s, rig.Compare(top, b.truth)
}

func (b *bench) ingest() (err error) {
	if b.hub, b.client, err = b.startHub(b.Site, "0"); err != nil {
		return err
	}
	s, err := b.ship(b.Site, b.hub, b.client, b.log)
	if err != nil {
		return err
	}
	b.combinedCPU = s.agentCPU
	stream := s.status.Stream
	b.row("Agent, combined: lines per CPU-second; peak memory", rate(int64(b.shape.Lines), s.agentCPU)+"; "+s.agentMemory)
	b.row("Hub ingest: events per CPU-second; peak memory", rate(stream.Events, s.hubCPU)+"; "+s.hubMemory)
	b.row("Bytes an event from a backlog", fmt.Sprintf("%.1f", float64(stream.IntakeBytes)/float64(stream.Events)))
	if stream.SealedEvents > 0 {
		b.row("Bytes an event in sealed segments", fmt.Sprintf("%.1f", float64(stream.SegmentBytes)/float64(stream.SealedEvents)))
	}
	return nil
}

func (b *bench) startHub(site *rig.Site, batchEvery string) (*rig.Process, *api.Client, error) {
	hub, err := site.StartHub(b.ctx, "--batch-every", batchEvery)
	if err != nil {
		return nil, nil, err
	}
	client, err := site.Connect()
	return hub, client, err
}

// aside runs a job on a hub of its own.
func (b *bench) aside(batchEvery string, job func(*rig.Site, *rig.Process, *api.Client) error) error {
	dir, err := os.MkdirTemp(b.Dir, "site-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	site, err := rig.NewSite(b.Bin, dir)
	if err != nil {
		return err
	}
	defer site.Close()
	hub, client, err := b.startHub(site, batchEvery)
	if err != nil {
		return err
	}
	defer client.Close()
	return job(site, hub, client)
}

func (b *bench) ingestJSON() error {
	return b.aside("0", func(site *rig.Site, hub *rig.Process, client *api.Client) error {
		asJSON, log, lines := b.shape, site.Path("access.json"), int64(b.shape.Lines)
		asJSON.JSON = true
		if _, err := asJSON.write(log); err != nil {
			return err
		}
		s, err := b.ship(site, hub, client, log)
		if err != nil {
			return err
		}
		b.row("Agent, JSON: lines per CPU-second; peak memory", rate(lines, s.agentCPU)+"; "+s.agentMemory)
		program, ok := b.find("vlagent")
		if !ok {
			return nil
		}
		cpu, memory, err := b.shipWithVLAgent(program, log)
		if err == nil {
			peer := "vlagent on JSON, in " + memory
			b.race("Agent, combined: CPU time", b.combinedCPU, peer, cpu)
			b.race("Agent, JSON: CPU time", s.agentCPU, peer, cpu)
		}
		return err
	})
}
