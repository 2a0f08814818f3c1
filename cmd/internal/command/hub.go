package command

import (
	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/alert"
)

func hubCommand() *cobra.Command {
	var config hub.Config
	var nats natsFlags
	command := &cobra.Command{
		Use:   "hub",
		Short: "Run the hub, which keeps the events and answers questions",
		Long: `Run the hub. It writes admin.invite into its data folder, and the other commands
on this machine find it there. SIGTERM stops it cleanly.`,
		Args: cli.MatchUse,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if config.BatchEvery < 0 {
				return cli.Usagef("--batch-every is %v; use 0 or more", config.BatchEvery)
			}
			if config.PublicCounts && config.HTTP == "" {
				return cli.Usagef("--public-counts needs an address to answer on; add --http 127.0.0.1:8280")
			}
			if err := alert.CheckWebhook(config.AlertWebhook); err != nil {
				return cli.Usagef("%w", err)
			}
			if config.NATS, err = nats.servers(c.Flags()); err != nil {
				return err
			}
			if config.NATS != nil && config.WebSocket != "" {
				return cli.Usagef("with --nats, clients connect to those servers; " +
					"give them a websocket block in the place of --websocket, and its wss:// URL in --advertise")
			}
			config.Logger = cli.Logger(c)
			return hub.Run(c.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Data, "data", cli.DataDir("hub"), "data `DIR`")
	flags.StringVar(&config.Listen, "listen", hub.DefaultListen, "`HOST:PORT` for agents and clients; any but loopback gets TLS")
	flags.StringVar(&config.WebSocket, "websocket", "",
		"also take wss:// clients on `ADDR`, such as 0.0.0.0:443; behind a web server, ws://127.0.0.1:PORT")
	flags.StringVar(&config.Advertise, "advertise", "",
		"the `ADDR` to put in invites: HOST:PORT or a wss:// URL (default: this machine's address, or those of --nats)")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "your own certificate and its chain, as a PEM `FILE` (default: the hub makes one)")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	flags.StringVar(&config.HTTP, "http", "", "answer questions, /healthz and /metrics over HTTP and HTTPS on `ADDR`")
	flags.BoolVar(&config.PublicCounts, "public-counts", false, "let anyone ask --http for the views of tracked videos")
	flags.StringVar(&config.AlertWebhook, "alert-webhook", "", "post each alert as JSON to `URL`, when raised and when cleared")
	flags.DurationVar(&config.BatchEvery, "batch-every", hub.DefaultBatchEvery, "time between recounts; 0 recounts only on request")
	flags.Int64Var(&config.SplitFrom, "split-from", hub.DefaultSplitFrom, "with --nats, share a recount of this many `EVENTS` or more with the other hubs")
	nats.register(flags)
	return cli.LongRunning(command)
}
