package main

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A condition is what a connection does with the bytes on it.
type condition int32

const (
	working  condition = iota
	stalled            // holds them
	ackless            // drops those from the hub
	halfOpen           // drops them all, and has closed the hub's end without telling the agent
)

// A link is a proxy between one agent and the hub.
type link struct {
	listener net.Listener
	hub      string

	mu    sync.Mutex
	pairs map[*pair]bool
	down  bool
}

// A pair is one connection through a link.
type pair struct {
	agent, hub net.Conn
	condition  atomic.Int32
}

func newLink(hub string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{listener: listener, hub: hub, pairs: map[*pair]bool{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go l.carry(conn)
		}
	}()
	return l, nil
}

func (l *link) address() string { return l.listener.Addr().String() }

func (l *link) close() {
	l.listener.Close()
	l.cut(true)
}

func (l *link) carry(agent net.Conn) {
	defer agent.Close()
	hub, err := net.Dial("tcp", l.hub)
	if err != nil {
		return
	}
	defer hub.Close()
	p := &pair{agent: agent, hub: hub}
	l.mu.Lock()
	down := l.down
	l.pairs[p] = true
	l.mu.Unlock()
	if !down {
		go func() {
			if p.copy(agent, hub); !p.is(halfOpen) {
				agent.Close()
			}
		}()
		p.copy(hub, agent)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pairs, p)
}

func (p *pair) is(c condition) bool { return condition(p.condition.Load()) == c }

func (p *pair) copy(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		for p.is(stalled) {
			time.Sleep(time.Millisecond)
		}
		if err != nil {
			return
		}
		if p.is(halfOpen) || p.is(ackless) && to == p.agent {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil && !p.is(halfOpen) {
			return
		}
	}
}

// set changes the connections that exist now. Later ones work.
func (l *link) set(c condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := range l.pairs {
		if p.condition.Store(int32(c)); c == halfOpen {
			p.hub.Close()
		}
	}
}

// cut ends every connection, and says whether to refuse new ones.
func (l *link) cut(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for p := range l.pairs {
		p.agent.Close()
		p.hub.Close()
		p.condition.Store(int32(working))
	}
}
