package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

const module = "github.com/viewtally/viewtally/"

// rows lists the layers from the top. A package is in the row that has its longest prefix.
var rows = [][]string{
	{"cmd"},
	{"hub", "agent", "tui"},
	{"hub/serve"},
	{"hub/batch", "hub/speed"},
	{"hub/api", "hub/rules", "hub/master", "hub/generation"},
	{"sketches", "jetstream", "internal"},
}

func layerOf(path string) (row int, part string) {
	for r, parts := range rows {
		for _, p := range parts {
			if strings.HasPrefix(path+"/", p+"/") && len(p) > len(part) {
				row, part = r, p
			}
		}
	}
	return row, part
}

func mayImport(from, to string) bool {
	fromRow, fromPart := layerOf(from)
	toRow, toPart := layerOf(to)
	lowest := len(rows) - 1
	switch {
	case toPart == "" || fromPart == "":
		return false
	case fromPart == toPart || toRow == lowest:
		return true
	case fromPart == "agent":
		return false
	case fromPart == "tui":
		return toPart == "hub/api"
	}
	// The packages of the hub's lowest row may use one another.
	return toRow > fromRow || min(fromRow, toRow) == lowest-1 && fromRow != lowest
}

func goList(t *testing.T, args ...string) []string {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	testkit.Must(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			if to, own := strings.CutPrefix(path, module); own {
				if checked++; !mayImport(from, to) {
					t.Errorf("%s imports %s", from, to)
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d imports were seen", checked)
	}
}

func TestTheAgentAloneHasNoServerAndNoDashboard(t *testing.T) {
	dependencies := goList(t, "-deps", module+"cmd/viewtally-agent")
	for _, unwanted := range []string{"github.com/nats-io/nats-server/v2/server", "charm.land/bubbletea/v2", module + "hub"} {
		if slices.Contains(dependencies, unwanted) {
			t.Errorf("it depends on %s", unwanted)
		}
	}
}
