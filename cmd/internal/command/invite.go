package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
)

func inviteCommand() *cobra.Command {
	var request api.InviteRequest
	var path string
	var list bool
	var login loginFlags
	var out output
	command := &cobra.Command{
		Use:   "invite NAME",
		Short: "Make the file that lets an agent, reader or admin reach the hub",
		Long: `Make an invite: one file with all that a client needs. It holds a password, so
copy it as you would a private key. The hub cannot show it again.`,
		Example: "  viewtally invite edge1 --out edge1.invite\n  viewtally invite laptop --role reader > laptop.invite",
		Args: func(_ *cobra.Command, args []string) error {
			if list && len(args) == 0 {
				return nil
			}
			if list || len(args) != 1 {
				return errors.New("give one NAME, or --list")
			}
			return jetstream.CheckName(args[0])
		},
	}
	flags := command.Flags()
	flags.StringVar((*string)(&request.Role), "role", string(jetstream.Agent), "`ROLE`: agent, reader or admin")
	flags.StringVar(&path, "out", "", "write the invite to `FILE`, with mode 0600, instead of printing it")
	flags.BoolVar(&request.Replace, "replace", false, "end the invite that has this name, if any")
	flags.BoolVar(&list, "list", false, "list the invites in force")
	login.register(flags, "for a hub with --nats: the holder's")
	out.register(command)
	return asking(command, func(s *session) (err error) {
		if list {
			return listInvites(s, out)
		}
		request.Name = s.args[0]
		if request.Login, err = login.read(); err != nil {
			return err
		}
		return makeInvite(s, request, path)
	})
}

func makeInvite(s *session, request api.InviteRequest, path string) error {
	if path != "" {
		// Find out now, while the name is not yet taken by an invite that nobody has.
		probe, err := os.CreateTemp(filepath.Dir(path), ".invite")
		if err != nil {
			return fmt.Errorf("cannot write %s: %w; choose another --out", path, errors.Unwrap(err))
		}
		probe.Close()
		os.Remove(probe.Name())
	}
	invite, err := api.Call[jetstream.Invite](s.ctx, s.Client, api.InviteSubject, request)
	if err != nil {
		return err
	}
	if invite.Cluster {
		tryLogin(s, invite)
	}
	if path == "" {
		keepPrivate(s.OutOrStdout())
		_, err = s.OutOrStdout().Write(invite.Encode())
		return err
	}
	if err := invite.Write(path); err != nil {
		return fmt.Errorf("%w; choose another --out, and add --replace", err)
	}
	use := "viewtally top --invite " + filepath.Base(path)
	if invite.Role == jetstream.Agent {
		use = "viewtally-agent --invite " + filepath.Base(path) + " LOG"
	}
	s.PrintErrf("Wrote %s. Copy it as you would a private key, and use it as in \"%s\".\n", path, use)
	return nil
}

// tryLogin only warns, since the operator may add the user to the servers later.
func tryLogin(s *session, invite jetstream.Invite) {
	invite.URL = s.Invite().URL // the advertised one may be out of reach from here
	conn, err := invite.ConnectContext(s.ctx)
	if err != nil {
		cli.Warn(s.Command, "the invite does not work yet: "+err.Error())
		return
	}
	conn.Close()
}

// keepPrivate closes to others the file that a shell has redirected a password into.
func keepPrivate(output io.Writer) {
	if file, ok := output.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(0o600) // not every file system has modes
		}
	}
}

func listInvites(s *session, out output) error {
	members, err := api.Call[api.Members](s.ctx, s.Client, api.InviteListSubject, api.Empty{})
	if err != nil {
		return err
	}
	return show(s.Command, out, members, func(members api.Members) *table.Table {
		t := table.New("name", "role", "created")
		for _, m := range members.Invites {
			t.Add(table.Text(m.Name), table.Text(string(m.Role)), table.Time(m.Created))
		}
		return t
	}, nil)
}

func revokeCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use:   "revoke NAME",
		Short: "End an invite, and stop expecting its agent",
		Long: `End an invite and cut its connections. Its events stay in the count. An agent that
is still running keeps buffering until it is given a new invite. On your own NATS
servers (hub --nats), only removing its user there cuts it off.`,
		Args: cli.MatchUse,
	}, func(s *session) error {
		if s.args[0] == s.Invite().Name && s.args[0] != "admin" {
			return cli.Usagef("that is the invite in use here; revoke it with another admin's")
		}
		member, err := api.Call[api.Member](s.ctx, s.Client, api.RevokeSubject, api.InviteRequest{Name: s.args[0]})
		if err != nil {
			return err
		}
		if s.Invite().Cluster {
			return say(s.Command, "The hubs have dropped %s %s, but NATS still admits it: remove its user from every server's configuration, and reload them.", member.Role, member.Name)
		}
		return say(s.Command, "Revoked %s %s.", member.Role, member.Name)
	})
}
