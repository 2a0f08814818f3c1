package cli

import (
	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/agent/edge"
)

// EdgeFlags adds the flags that say how logs are read and what leaves the server.
func EdgeFlags(flags *pflag.FlagSet, options *edge.Options) {
	flags.StringVar(&options.Format, "format", "", "log `FORMAT`: a name or an nginx log_format (default: recognise each line)")
	flags.StringVar(&options.Viewer, "viewer", "",
		"identify viewers by `FIELD` where a line has it: '$remote_user', '$arg_NAME', a variable of --format, or a JSON key")
	flags.StringArrayVar(&options.Keep, "keep", nil, "treat paths that match `REGEX` as media, whatever their extension (repeatable)")
	flags.StringArrayVar(&options.Drop, "drop", nil, "leave out paths that match `REGEX` (repeatable)")
	flags.StringArrayVar(&options.Redact, "redact", nil, "hide what `REGEX`, or its groups, match in a path (repeatable)")
	flags.StringArrayVar(&options.KeepParams, "keep-param", nil, "keep the query parameter `NAME`, which names the video (repeatable)")
	flags.StringVar(&options.Host, "host", "", "host `NAME` for lines that give none")
	flags.StringArrayVar(&options.TrustProxy, "trust-proxy", nil, "believe X-Forwarded-For from `CIDR`, as from private and Cloudflare addresses (repeatable)")
	flags.StringVar(&options.GeoIP, "geoip", "", "add each viewer's country from a MaxMind DB `FILE`")
}
