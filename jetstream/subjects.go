// Package jetstream holds what agents, hubs and clients agree on over NATS:
// subjects, streams, invites, connections and heartbeats.
package jetstream

import "strings"

// Subject prefixes. What follows is an agent's name, a question or a verb.
const (
	EventsPrefix    = "viewtally.events."
	HeartbeatPrefix = "viewtally.heartbeat."
	QueryPrefix     = "viewtally.query."
	AdminPrefix     = "viewtally.admin."
)

// AlertsSubject is where a hub announces each alert, when raised and when cleared.
const AlertsSubject = "viewtally.alerts"

// MaxPayload is the most that viewtally puts in one message. It leaves room
// for headers within a stock server's limit of 1 MiB.
const MaxPayload = 1<<20 - 4096

// AgentOf returns the agent that an events or heartbeat subject belongs to.
func AgentOf(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// InboxPrefix returns the prefix of the reply subjects of an invite's holder.
func InboxPrefix(name string) string { return "_INBOX_" + name }

// Subjects returns those that the holder of an invite with this role and a name may send requests to.
func (r Role) Subjects(name string) []string {
	switch r {
	case Agent:
		return []string{EventsPrefix + name, HeartbeatPrefix + name}
	case Reader:
		return []string{QueryPrefix + ">"}
	case Admin:
		return []string{EventsPrefix + "*", HeartbeatPrefix + "*", QueryPrefix + ">", AdminPrefix + ">"}
	}
	return nil
}

// Feeds returns the subjects that a role may subscribe to, besides its own replies.
func (r Role) Feeds() []string {
	if r == Reader || r == Admin {
		return []string{AlertsSubject}
	}
	return nil
}
