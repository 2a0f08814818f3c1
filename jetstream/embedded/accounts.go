package embedded

import (
	"fmt"
	"strings"

	"github.com/viewtally/viewtally/jetstream"
)

const (
	// JetStream files its data under the account's name, so this never changes.
	hubAccount = "VIEWTALLY"
	// The dot keeps it apart from every invite's name.
	hubUser = "viewtally.hub"
)

// A User is the holder of an invite.
type User struct {
	Name         string // valid by jetstream.CheckName
	Role         jetstream.Role
	PasswordHash string // bcrypt
}

// services returns the subjects that a user may send requests to.
func (u User) services() []string {
	switch u.Role {
	case jetstream.Agent:
		return []string{jetstream.EventsPrefix + u.Name, jetstream.HeartbeatPrefix + u.Name}
	case jetstream.Reader:
		return []string{jetstream.QueryPrefix + ">"}
	case jetstream.Admin:
		return []string{jetstream.EventsPrefix + "*", jetstream.HeartbeatPrefix + "*", jetstream.QueryPrefix + ">", jetstream.AdminPrefix + ">"}
	}
	return nil
}

// accounts returns the server's configuration of accounts.
func accounts(hubPassword string, users []User) string {
	var config strings.Builder
	fmt.Fprintf(&config, "accounts {\n%s {\njetstream: enabled\nusers: [{user: %q, password: %q}]\nexports: [\n", hubAccount, hubUser, hubPassword)
	for _, subject := range (User{Role: jetstream.Admin}).services() {
		// The server forgets a request that is not answered in this time.
		threshold := "2m"
		if strings.HasPrefix(subject, jetstream.AdminPrefix) {
			threshold = "24h"
		}
		fmt.Fprintf(&config, "{service: %q, response_threshold: %q}\n", subject, threshold)
	}
	config.WriteString("]\n}\n")

	for _, user := range users {
		allowed := `"` + strings.Join(user.services(), `", "`) + `"`
		fmt.Fprintf(&config, "\"invite-%s\" {\nusers: [{user: %[1]q, password: %q, permissions: {publish: [%s], subscribe: [%q, \"_INBOX.>\"]}}]\nimports: [\n",
			user.Name, user.PasswordHash, allowed, jetstream.InboxPrefix(user.Name)+".>")
		for _, subject := range user.services() {
			fmt.Fprintf(&config, "{service: {account: %s, subject: %q}}\n", hubAccount, subject)
		}
		config.WriteString("]\n}\n")
	}
	return config.String() + "}\n"
}
