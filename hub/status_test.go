package hub_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func TestTheStatusOfALargeFleetComesInPages(t *testing.T) {
	const agents = 200
	h := hubtest.Start(t, hub.Config{})
	conn, err := h.Invite().Connect()
	testkit.Must(t, err)
	defer conn.Close()
	texts := slices.Repeat([]string{strings.Repeat("x", 600)}, 10)
	beat, err := json.Marshal(jetstream.Heartbeat{Report: &jetstream.AgentReport{Logs: texts, Warnings: texts}})
	testkit.Must(t, err)
	for i := range agents {
		_, err = conn.RequestWithContext(t.Context(), fmt.Sprintf("%sedge%03d", jetstream.HeartbeatPrefix, i), beat)
		testkit.Must(t, err)
	}
	if first := hubtest.Ask[api.Status](h, api.StatusSubject, api.StatusRequest{}); first.Next == "" {
		t.Fatalf("one message held %d agents", len(first.Agents))
	}
	status, err := h.Status(t.Context())
	if err != nil || len(status.Agents) != agents || status.Agents[agents-1].Name != "edge199" {
		t.Errorf("got %d agents: %v", len(status.Agents), err)
	}
}
