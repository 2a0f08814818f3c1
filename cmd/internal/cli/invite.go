package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/jetstream"
)

const (
	// AdminInviteFile is the invite that a hub writes into its data folder.
	AdminInviteFile = "admin.invite"
	packagedHubData = "/var/lib/viewtally/hub"
)

// DataDir returns the default data folder of "hub" or "agent".
func DataDir(part string) string {
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" {
		home, _ := os.UserHomeDir() // without one, the folder is under the current one
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "viewtally", part)
}

// HubFlags are how a client is told which hub to use.
type HubFlags struct{ invite, url string }

// Register adds --invite and --hub.
func (h *HubFlags) Register(flags *pflag.FlagSet) {
	flags.StringVar(&h.invite, "invite", "", "invite `FILE` (default: $VIEWTALLY_INVITE, then the local hub's admin.invite)")
	flags.StringVar(&h.url, "hub", "", "the hub's `URL` (tls:// or wss://), if not the one in the invite")
}

// Invite reads the invite that the flags stand for.
func (h *HubFlags) Invite() (jetstream.Invite, error) {
	invite, err := h.read()
	if address := cmp.Or(h.url, os.Getenv(variable("hub"))); address != "" {
		invite = invite.At(address)
	}
	return invite, err
}

func (h *HubFlags) read() (jetstream.Invite, error) {
	if path := cmp.Or(h.invite, os.Getenv(variable("invite"))); path != "" {
		return jetstream.ReadInvite(path)
	}
	for _, dir := range []string{DataDir("hub"), packagedHubData} {
		if invite, err := jetstream.ReadInvite(filepath.Join(dir, AdminInviteFile)); !errors.Is(err, fs.ErrNotExist) {
			return invite, err
		}
	}
	return jetstream.Invite{}, fmt.Errorf(`no hub has run in %s; start one with "viewtally hub", or give an invite with --invite FILE, such as admin.invite in its --data`, DataDir("hub"))
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// AgentName returns the name that events sent with an invite go under: an
// agent's own, or for an admin the machine's.
func AgentName(invite jetstream.Invite) (string, error) {
	switch invite.Role {
	case jetstream.Agent:
		return invite.Name, nil
	case jetstream.Admin:
		host, err := os.Hostname()
		if err != nil {
			return "", fmt.Errorf("name the agent after its host: %w; use an agent's invite", err)
		}
		host, _, _ = strings.Cut(host, ".")
		return cmp.Or(unfitForName.ReplaceAllString(host, "-"), "localhost"), nil
	}
	return "", fmt.Errorf(`invite %q is a reader's and cannot send events; get an agent's with "viewtally invite NAME"`, invite.Name)
}
