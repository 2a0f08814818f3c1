package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/embedded"
)

// adminName is that of the invite which the hub keeps in its data folder.
const adminName = "admin"

func (h *hub) adminInvitePath() string { return filepath.Join(h.Data, adminName+".invite") }

// makeSecrets gives a new hub its viewer key and certificate authority.
func (h *hub) makeSecrets(ctx context.Context) error {
	s, err := h.settings.Change(ctx, func(s *settings.Settings) (records []settings.Record, err error) {
		if s.ViewerKey == nil {
			key := make([]byte, jetstream.ViewerKeySize)
			rand.Read(key)
			records = append(records, settings.Record{ViewerKey: key})
		}
		if s.Authority != "" {
			return records, nil
		}
		authority, err := certs.NewAuthority(time.Now())
		return append(records, settings.Record{Authority: authority}), err
	})
	if err != nil {
		return err
	}
	return h.server.UseAuthority(s.Authority)
}

// adminInvite returns the hub's own invite, which it makes anew if its file no longer works.
func (h *hub) adminInvite(ctx context.Context) (jetstream.Invite, error) {
	if err := h.makeSecrets(ctx); err != nil {
		return jetstream.Invite{}, err
	}
	old, err := jetstream.ReadInvite(h.adminInvitePath())
	admin := h.inviteOf(adminName, jetstream.Admin, old.Password)
	if h.NATS != nil {
		admin.Use(h.NATS.Login)
	} else if user, _ := h.findUser(adminName); err != nil || !user.HasPassword(old.Password) {
		if admin, err = h.makeInvite(ctx, api.InviteRequest{Name: adminName, Role: jetstream.Admin, Replace: true}); err != nil {
			return admin, err
		}
	}
	if slices.Equal(admin.Encode(), old.Encode()) {
		return admin, nil
	}
	return admin, admin.Write(h.adminInvitePath())
}

func (h *hub) inviteOf(name string, role jetstream.Role, password string) jetstream.Invite {
	invite := jetstream.Invite{Name: name, Role: role, User: name, Password: password, InboxPrefix: jetstream.InboxPrefix(name)}
	h.server.Address(&invite, name == adminName)
	if role != jetstream.Reader {
		invite.ViewerKey = h.settings.Current().ViewerKey
	}
	return invite
}

func (h *hub) invite(ctx context.Context, request api.InviteRequest) (jetstream.Invite, error) {
	name, role := request.Name, cmp.Or(request.Role, jetstream.Agent)
	if err := jetstream.CheckName(name); err != nil {
		return jetstream.Invite{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if roles := []jetstream.Role{jetstream.Agent, jetstream.Reader, jetstream.Admin}; !slices.Contains(roles, role) {
		return jetstream.Invite{}, api.Errorf(http.StatusBadRequest, "%q is not a role%s", role, text.Suggest(string(role), roles))
	}
	if name == adminName {
		return jetstream.Invite{}, h.refuseAdmin()
	}
	switch given := request.Login != (jetstream.Login{}); {
	case given && h.NATS == nil:
		return jetstream.Invite{}, api.Errorf(http.StatusBadRequest, "this hub makes the credentials of its invites; leave out --nats-user and its like")
	case !given && h.NATS != nil && h.NATS.Login != jetstream.Login{}:
		return jetstream.Invite{}, api.Errorf(http.StatusBadRequest, "this hub uses your NATS servers, so add a user for %s there, and give it with --nats-user or --nats-creds", name)
	}
	request.Role = role
	return h.makeInvite(ctx, request)
}

func (h *hub) refuseAdmin() error {
	if h.NATS != nil {
		return api.Errorf(http.StatusBadRequest, "%s is each hub's own invite, and has that hub's NATS credentials; choose another name", adminName)
	}
	return api.Errorf(http.StatusBadRequest, "%s is the hub's own invite; to change it, delete %s and restart the hub", adminName, h.adminInvitePath())
}

func (h *hub) makeInvite(ctx context.Context, request api.InviteRequest) (_ jetstream.Invite, err error) {
	name, role := request.Name, request.Role
	// With 130 random bits, the cheapest cost is ample. An operator's password may have fewer.
	invite, cost := h.inviteOf(name, role, rand.Text()), bcrypt.MinCost
	if h.NATS != nil {
		invite.Use(request.Login)
		cost = bcrypt.DefaultCost
	}
	var hash []byte // without one, the HTTP side admits nobody under this name
	if invite.Password != "" {
		if hash, err = bcrypt.GenerateFromPassword([]byte(invite.Password), cost); err != nil {
			return jetstream.Invite{}, api.Errorf(http.StatusBadRequest, "%v", err)
		}
	}
	var old settings.Member
	_, err = h.settings.Change(ctx, func(s *settings.Settings) ([]settings.Record, error) {
		if old = s.Members[name]; old.Name != "" && !request.Replace {
			return nil, api.Errorf(http.StatusConflict, "%s has an invite already; add --replace to end that one and make a new one", name)
		}
		member := api.Member{Name: name, Role: role, Created: time.Now().UTC().Truncate(time.Second)}
		return []settings.Record{{Invite: &settings.Member{Member: member, PasswordHash: string(hash)}}}, nil
	})
	if err != nil {
		return jetstream.Invite{}, err
	}
	return invite, h.disconnect(old)
}

// revoke ends an invite, and stops expecting an agent of that name.
func (h *hub) revoke(ctx context.Context, request api.InviteRequest) (member api.Member, err error) {
	name := request.Name
	if name == adminName {
		return member, h.refuseAdmin()
	}
	_, err = h.settings.Change(ctx, func(s *settings.Settings) ([]settings.Record, error) {
		if member = s.Members[name].Member; member.Name == "" {
			return nil, nil
		}
		return []settings.Record{{Revoke: name}}, nil
	})
	if err == nil {
		err = h.disconnect(settings.Member{Member: member})
	}
	if err != nil {
		return member, err
	}
	// An agent that runs on an admin's invite has none of its own.
	switch err := h.fleet.Forget(ctx, name); {
	case !errors.Is(err, fleet.ErrUnknown):
		return api.Member{Name: name, Role: cmp.Or(member.Role, jetstream.Agent), Created: member.Created}, err
	case member.Name == "":
		return member, api.Errorf(http.StatusNotFound, `%q is neither an invite nor an agent; "viewtally invite --list" shows the invites`, name)
	}
	return member, nil
}

func (h *hub) listMembers(context.Context, api.Empty) (list api.Members, err error) {
	for _, member := range h.settings.Current().Members {
		list.Invites = append(list.Invites, member.Member)
	}
	slices.SortFunc(list.Invites, func(a, b api.Member) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

func (h *hub) findUser(name string) (embedded.User, bool) {
	member, known := h.settings.Current().Members[name]
	return userOf(member), known
}

func userOf(m settings.Member) embedded.User {
	return embedded.User{Name: m.Name, Role: m.Role, PasswordHash: m.PasswordHash}
}

// disconnect cuts off whoever holds an invite that has ended, if there was one.
func (h *hub) disconnect(old settings.Member) error {
	if old.Name == "" {
		return nil
	}
	return h.server.Disconnect(userOf(old))
}
