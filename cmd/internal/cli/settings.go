package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/tomlfile"
)

// LongRunning lets every flag of a command come from VIEWTALLY_<FLAG> or from
// --config FILE. The command line wins, then the environment. It also adds the
// flags that Logger reads.
func LongRunning(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	config := flags.String("config", "", "TOML `FILE` with settings named like these flags")
	flags.Bool("log-json", false, "write the program's own log as JSON lines")
	command.PreRunE = func(*cobra.Command, []string) error {
		if err := applyEnvironment(flags); err != nil || *config == "" {
			return err
		}
		return applyFile(flags, *config)
	}
	return command
}

// Logger returns the log of a LongRunning command, on its standard error.
func Logger(command *cobra.Command) *slog.Logger {
	if asJSON, _ := command.Flags().GetBool("log-json"); asJSON {
		return slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
	}
	return slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
}

func variable(flag string) string {
	return "VIEWTALLY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(variable(flag.Name)); value != "" && !flag.Changed && err == nil {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", variable(flag.Name), err)
			}
		}
	})
	return err
}

func applyFile(flags *pflag.FlagSet, path string) error {
	content, err := text.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	var settings map[string]any // TOML values of any type, which flags parse again from text
	if err := tomlfile.Decode(path, content, &settings); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if err := applySetting(flags, key, settings[key]); err != nil {
			return fmt.Errorf("%s:%d: %w", path, tomlfile.LineOf(content, key), err)
		}
	}
	return nil
}

func applySetting(flags *pflag.FlagSet, key string, value any) error {
	flag := flags.Lookup(strings.ReplaceAll(key, "_", "-"))
	if flag == nil {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		return fmt.Errorf("unknown setting %q%s", key, text.Suggest(key, names))
	}
	if flag.Changed {
		return nil
	}
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	if _, repeats := flag.Value.(pflag.SliceValue); len(values) > 1 && !repeats {
		return errors.New(key + " takes one value, not a list")
	}
	for _, v := range values {
		if err := flags.Set(flag.Name, fmt.Sprint(v)); err != nil {
			return err
		}
	}
	return nil
}
