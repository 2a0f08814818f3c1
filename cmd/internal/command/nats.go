package command

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
)

// loginFlags name a user of the operator's NATS servers. Where a login has a file's content, they have its path.
type loginFlags jetstream.Login

func (l *loginFlags) register(flags *pflag.FlagSet, whose string) {
	flags.StringVar(&l.User, "nats-user", "", whose+" `USER` on your NATS servers")
	flags.StringVar(&l.Password, "nats-password", "", "that user's `PASSWORD`; better given as $VIEWTALLY_NATS_PASSWORD")
	flags.StringVar(&l.Token, "nats-token", "", "a `TOKEN`, instead of a user")
	flags.StringVar(&l.Creds, "nats-creds", "", "a NATS credentials `FILE`, instead of a user")
	flags.StringVar(&l.NKey, "nats-nkey", "", "a `FILE` with an nkey seed, instead of a user")
	flags.StringVar(&l.Cert, "nats-cert", "", "a client certificate for NATS, as a PEM `FILE`")
	flags.StringVar(&l.Key, "nats-key", "", "the PEM `FILE` with the key of --nats-cert")
}

func (l loginFlags) read() (jetstream.Login, error) {
	if l.User != "" {
		l.Password = cmp.Or(l.Password, os.Getenv("VIEWTALLY_NATS_PASSWORD"))
	}
	for flag, path := range map[string]*string{"creds": &l.Creds, "nkey": &l.NKey, "cert": &l.Cert, "key": &l.Key} {
		if err := readInPlace(flag, path); err != nil {
			return jetstream.Login{}, err
		}
	}
	if err := jetstream.Login(l).Check(); err != nil {
		return jetstream.Login{}, cli.Usagef("%w", err)
	}
	return jetstream.Login(l), nil
}

// readInPlace replaces a path, if there is one, with its file's content.
func readInPlace(flag string, path *string) (err error) {
	if *path == "" {
		return nil
	}
	if *path, err = text.ReadFile(*path); err != nil {
		return fmt.Errorf("--nats-%s: %w", flag, err)
	}
	if *path == "" {
		return fmt.Errorf("--nats-%s: the file is empty", flag)
	}
	return nil
}

// natsFlags put a hub on the operator's NATS servers.
type natsFlags struct {
	urls       []string
	login      loginFlags
	ca, domain string
}

func (n *natsFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&n.urls, "nats", nil, "use your own NATS servers at these `URLS`, which several hubs can share")
	n.login.register(flags, "the hub's")
	flags.StringVar(&n.ca, "nats-ca", "", "the authority of the NATS servers' certificates, as a PEM `FILE`")
	flags.StringVar(&n.domain, "nats-domain", "", "the JetStream `DOMAIN`, if not that of the servers in --nats")
}

// servers returns nil for a hub that embeds its server.
func (n *natsFlags) servers(flags *pflag.FlagSet) (_ *cluster.Servers, err error) {
	s := cluster.Servers{URL: strings.ReplaceAll(strings.Join(n.urls, ","), " ", ""), CA: n.ca, Domain: n.domain}
	switch {
	case s.URL == "" && (n.login != loginFlags{} || n.ca+n.domain != ""):
		return nil, cli.Usagef("the --nats-… settings are for your own NATS servers; name those with --nats URL")
	case s.URL == "":
		return nil, nil
	case flags.Changed("listen"):
		return nil, cli.Usagef("with --nats, clients connect to those servers and not to the hub; leave out --listen")
	case strings.Contains(s.URL, "@"):
		return nil, cli.Usagef("--nats goes into every invite, so it must hold no credentials; use --nats-user and VIEWTALLY_NATS_PASSWORD")
	}
	if s.Login, err = n.login.read(); err != nil {
		return nil, err
	}
	if err := readInPlace("ca", &s.CA); err != nil {
		return nil, err
	}
	if _, err := certs.Trusting(s.CA, ""); err != nil {
		return nil, fmt.Errorf("--nats-ca %s is %w", n.ca, err)
	}
	return &s, nil
}
