package jetstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/google/renameio/v2"

	"github.com/viewtally/viewtally/internal/text"
)

// A Role is what an invite allows.
type Role string

const (
	// Agent may publish its own events and heartbeats.
	Agent Role = "agent"
	// Reader may ask questions.
	Reader Role = "reader"
	// Admin may do both, under any agent's name, and change settings.
	Admin Role = "admin"
)

// ViewerKeySize is the length of the fleet's SipHash key.
const ViewerKeySize = 16

// An Invite is all that a client needs in order to reach a hub.
type Invite struct {
	Name        string `json:"name"`
	Role        Role   `json:"role"`
	URL         string `json:"url"`
	User        string `json:"user"`
	Password    string `json:"password"`
	InboxPrefix string `json:"inbox_prefix"`
	ViewerKey   []byte `json:"viewer_key,omitempty"` // agents and admins only

	// TLS says to refuse a hub without it, at any address.
	TLS bool `json:"tls,omitempty"`
	// CA is the PEM certificate that the hub's must descend from. If it and
	// CAFingerprint are empty, the system's authorities are trusted.
	CA string `json:"ca,omitempty"`
	// CAFingerprint stands in for CA while the hub is on loopback without TLS,
	// so that the invite still knows the hub once it has TLS.
	CAFingerprint string `json:"ca_sha256,omitempty"`
	// ReverseProxy says that a web server with its own certificate may answer at a
	// wss:// URL. The system's authorities are then trusted too, for that host.
	ReverseProxy bool `json:"reverse_proxy,omitempty"`

	// Cluster says that URL lists an operator's NATS servers. Any of them, and any
	// hub behind them, may die and take a request with it.
	Cluster bool `json:"cluster,omitempty"`
	Secrets
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// CheckName returns an error unless name is fit for an agent or an invite. It
// becomes one token of a subject.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot be a name: use 1 to 64 letters, digits, - and _", name)
	}
	return nil
}

// ReadInvite reads and checks an invite file.
func ReadInvite(path string) (Invite, error) {
	const remedy = `get one with "viewtally invite NAME" on the hub's machine`
	content, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Invite{}, fmt.Errorf("invite %s: %w; check the path, or %s", path, fs.ErrNotExist, remedy)
	}
	if err != nil {
		return Invite{}, fmt.Errorf("cannot read the invite: %w; run as its owner, or %s", err, remedy)
	}
	var invite Invite
	if err = json.Unmarshal([]byte(content), &invite); err == nil {
		err = invite.check()
	}
	if err != nil {
		return Invite{}, fmt.Errorf("%s is not an invite (%w); %s", path, err, remedy)
	}
	return invite, nil
}

func (i Invite) check() error {
	switch {
	case i.URL == "" || i.InboxPrefix == "":
		return errors.New(`it lacks "url" or "inbox_prefix"`)
	case i.Role != Agent && i.Role != Reader && i.Role != Admin:
		return fmt.Errorf("its role is %q", i.Role)
	case i.Role != Reader && len(i.ViewerKey) != ViewerKeySize:
		return errors.New(`its "viewer_key" is missing or cut short`)
	}
	return CheckName(i.Name)
}

// At returns the invite with another address for its hub. Whoever gives a wss://
// address vouches for that host, since it may be a web server in front of the hub.
func (i Invite) At(address string) Invite {
	i.URL = address
	i.ReverseProxy = i.isWebSocket()
	return i
}

// Encode returns the content of the invite's file.
func (i Invite) Encode() []byte {
	data, _ := json.MarshalIndent(i, "", "  ") // strings and bytes always encode
	return append(data, '\n')
}

// Write replaces the file at path with the invite, for its owner's eyes only.
func (i Invite) Write(path string) error {
	return renameio.WriteFile(path, i.Encode(), 0o600, renameio.WithStaticPermissions(0o600), renameio.IgnoreUmask())
}
