package embedded

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// maxStore leaves the disk as the only limit. The server's own is a share of the
// space that is free when it starts, so room made later would go unused.
const maxStore = 1 << 60

// Stalled returns why some stream takes no writes, or nil. One failed write, as
// on a full disk, stalls a stream until Reopen.
func (s *Server) Stalled() error {
	if !s.nats.JetStreamEnabled() {
		return errors.New("JetStream has shut down")
	}
	for _, problem := range s.nats.Healthz(&server.HealthzOptions{Details: true}).Errors {
		// The other complaint is of a folder that is not a stream, which no restart would mend.
		if problem.Type == server.HealthzErrorStream && strings.Contains(problem.Error, "write error") {
			return errors.New(problem.Error)
		}
	}
	return nil
}

// Reopen restarts JetStream from its files. Clients stay connected.
func (s *Server) Reopen() error {
	err := s.nats.ShutdownJetStream()
	if err == nil {
		distrustIndexes(s.dir, s.log.to)
		err = s.nats.EnableJetStream(&server.JetStreamConfig{StoreDir: s.dir, MaxStore: maxStore})
	}
	if err != nil {
		return fmt.Errorf("restart JetStream: %w", err)
	}
	return nil
}
