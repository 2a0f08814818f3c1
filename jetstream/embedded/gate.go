package embedded

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/crypto/bcrypt"

	"github.com/viewtally/viewtally/jetstream"
)

const (
	// JetStream files its data under the account's name, so this never changes.
	hubAccount = "VIEWTALLY"
	// The dot keeps it apart from every invite's name.
	hubUser = "viewtally.hub"
)

// hubAccountConfig exports all that any role may ask. The server forgets a
// request that is not answered within its threshold, and a recount can be long.
var hubAccountConfig = fmt.Sprintf(`accounts { %s { jetstream: enabled, exports: [
	{service: "%s*"}, {service: "%s*"}, {service: "%s>"}, {service: "%s>", response_threshold: "24h"}, {stream: "%s"}
]}}`, hubAccount, jetstream.EventsPrefix, jetstream.HeartbeatPrefix, jetstream.QueryPrefix, jetstream.AdminPrefix, jetstream.AlertsSubject)

// A User is the holder of an invite.
type User struct {
	Name         string // valid by jetstream.CheckName
	Role         jetstream.Role
	PasswordHash string // bcrypt
}

// HasPassword reports whether a password is the user's.
func (u User) HasPassword(password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(u.PasswordHash), []byte(password)) == nil
}

func (u User) account() string { return string(u.Role) + "-" + u.Name }

// A gate checks clients' passwords, and puts each in its account. It takes the
// place of a list of users, because reloading one briefly cuts every import.
type gate struct {
	server      *server.Server
	hubPassword string // new at each start

	mu   sync.Mutex
	find func(name string) (User, bool)

	opened, closed chan struct{}
	open, shut     func()
}

func newGate(find func(name string) (User, bool)) *gate {
	g := &gate{hubPassword: rand.Text(), find: find, opened: make(chan struct{}), closed: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	g.shut = sync.OnceFunc(func() { close(g.closed) })
	return g
}

// await waits until the hub is ready for clients, and reports false if it stops instead.
func (g *gate) await() bool {
	select {
	case <-g.opened:
		return true
	case <-g.closed:
		return false
	}
}

// Check implements server.Authentication.
func (g *gate) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	hub, err := g.server.LookupAccount(hubAccount)
	if err != nil {
		return false
	}
	if given.Username == hubUser {
		if subtle.ConstantTimeCompare([]byte(given.Password), []byte(g.hubPassword)) != 1 {
			return false
		}
		client.RegisterUser(&server.User{Username: hubUser, Account: hub})
		return true
	}

	if !g.await() {
		// A refusal would tell the client that its invite is no good.
		_ = g.server.DisconnectClientByID(client.GetID()) // fails only if it has gone already
		return false
	}
	user, known := g.find(given.Username)
	if !known || !user.HasPassword(given.Password) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if still, _ := g.find(given.Username); still != user {
		return false // revoked meanwhile
	}
	account, isNew := g.server.LookupOrRegisterAccount(user.account())
	if isNew && user.importInto(account, hub) != nil {
		return false
	}
	client.RegisterUser(&server.User{Username: user.Name, Account: account, Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: user.Role.Subjects(user.Name)},
		// The usual inbox is harmless in an account of one's own, and spares stock clients a flag.
		Subscribe: &server.SubjectPermission{Allow: append(user.Role.Feeds(), jetstream.InboxPrefix(user.Name)+".>", "_INBOX.>")},
	}})
	return true
}

// importInto gives the user's account its only ways to and from the hub's.
func (u User) importInto(account, hub *server.Account) (err error) {
	for _, subject := range u.Role.Subjects(u.Name) {
		err = errors.Join(err, account.AddServiceImport(hub, subject, subject))
	}
	for _, subject := range u.Role.Feeds() {
		err = errors.Join(err, account.AddStreamImport(hub, subject, ""))
	}
	return err
}

// Disconnect ends the connections of a user who has been revoked or replaced.
func (s *Server) Disconnect(user User) error {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	connections, err := s.nats.Connz(&server.ConnzOptions{Account: user.account(), Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, connection := range connections.Conns {
		_ = s.nats.DisconnectClientByID(connection.Cid) // fails only if it has gone already
	}
	return nil
}
