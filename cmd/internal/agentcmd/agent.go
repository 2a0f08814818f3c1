// Package agentcmd holds the commands that send events to a hub. It leaves out
// the server and the dashboard, so that the agent can be built alone.
package agentcmd

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/mqttin"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/jetstream"
)

// Agent returns the agent command.
func Agent() *cobra.Command {
	var config agent.Config
	var hub cli.HubFlags
	command := &cobra.Command{
		Use:   "agent [flags] [LOG...]",
		Short: "Follow logs and send their views to a hub",
		Long: `Follow logs from their beginning, rotated ones included, and send their media
requests to a hub. Each LOG is a path or a quoted glob. While the hub is away,
events wait in a spool on disk.`,
		Example: `  viewtally agent --invite edge1.invite /var/log/nginx/access.log
  viewtally agent '/var/log/nginx/*.access.log'
  viewtally agent --http 127.0.0.1:8480
  viewtally agent --mqtt mqtt://127.0.0.1:1883 --mqtt-topic 'sensors/+device/#'`,
		Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if config.Logs = append(config.Logs, args...); len(config.Logs) == 0 && config.HTTP+config.Beacon+config.MQTT.URL == "" {
				return cli.Usagef("name a log to follow, or an address for --http, --beacon or --mqtt")
			}
			config.Reinvite = func() (jetstream.Invite, string, error) { return identity(&hub) }
			if config.Invite, config.Name, err = config.Reinvite(); err != nil {
				return err
			}
			config.Logger = cli.Logger(command)
			go returnMemory(command.Context())
			return agent.Run(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Data, "data", cli.DataDir("agent"), "`DIR` for the spool")
	flags.StringArrayVar(&config.Logs, "log", nil, "a `LOG` to follow, for use in --config and the environment (repeatable)")
	hub.Register(flags)
	InputFlags(flags, &config)
	return cli.LongRunning(command)
}

func identity(hub *cli.HubFlags) (invite jetstream.Invite, name string, err error) {
	if invite, err = hub.Invite(); err == nil {
		name, err = cli.AgentName(invite)
	}
	return invite, name, err
}

// InputFlags adds the flags that say what an agent reads and how it spools.
func InputFlags(flags *pflag.FlagSet, config *agent.Config) {
	cli.EdgeFlags(flags, &config.Edge)
	config.Flush, config.SpoolMax = agent.DefaultFlush, agent.DefaultSpoolMax
	flags.Var((*flushTime)(&config.Flush), "flush", "the longest `TIME` that an event waits for others to be sent with")
	flags.Var((*spoolSize)(&config.SpoolMax), "spool-max", "the `SIZE` on disk at which reading pauses")
	flags.StringVar(&config.HTTP, "http", "", "take views and readings, and serve /healthz and /metrics, on `ADDR`")
	flags.StringVar(&config.HTTPToken, "http-token", "", "the bearer `TOKEN` that --http asks for; needed on any address but loopback")
	flags.StringVar(&config.Metrics, "metrics", "", "serve only /metrics and /healthz, with no token, on `ADDR`")
	flags.StringVar(&config.Beacon, "beacon", "", "take beacons from pages on `ADDR`")
	flags.StringSliceVar(&config.AllowOrigins, "allow-origin", nil, "let pages of `ORIGIN` send beacons (repeatable)")
	flags.StringVar(&config.MQTT.URL, "mqtt", "", "take readings from the MQTT broker at `URL`, such as mqtts://USER:PASSWORD@HOST")
	flags.StringArrayVar(&config.MQTT.Topics, "mqtt-topic", []string{mqttin.DefaultTopic}, "a topic `FILTER`, in which +device and +metric name levels (repeatable)")
	flags.StringVar(&config.MQTT.ClientID, "mqtt-client-id", "", "the `ID` of the session at the broker (default: viewtally- and the agent's name)")
	flags.StringVar(&config.MQTT.CA, "mqtt-ca", "", "trust the broker's authority in this PEM `FILE`")
	flags.StringVar(&config.MQTT.Cert, "mqtt-cert", "", "show the broker the certificate in this PEM `FILE`")
	flags.StringVar(&config.MQTT.Key, "mqtt-key", "", "the PEM `FILE` with that certificate's key")
}

type spoolSize int64

func (s *spoolSize) Type() string   { return "size" }
func (s *spoolSize) String() string { return humanize.IBytes(uint64(*s)) }

func (s *spoolSize) Set(value string) error {
	size, err := humanize.ParseBytes(value)
	if err != nil || size < spool.MinSize || size > 1<<60 {
		return fmt.Errorf("give a size of %s or more, such as 500MB or 2GiB", humanize.IBytes(spool.MinSize))
	}
	*s = spoolSize(size)
	return nil
}

type flushTime time.Duration

func (f *flushTime) Type() string   { return "duration" }
func (f *flushTime) String() string { return time.Duration(*f).String() }

func (f *flushTime) Set(value string) error {
	flush, err := time.ParseDuration(value)
	if err != nil || flush < 0 {
		return errors.New("give a time with its unit, such as 5ms or 1s")
	}
	*f = flushTime(max(flush, time.Millisecond))
	return nil
}
