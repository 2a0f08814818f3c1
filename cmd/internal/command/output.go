package command

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

// An output is how a command was asked to print its answer.
type output struct{ json, csv bool }

func (o *output) register(command *cobra.Command) {
	command.Flags().BoolVar(&o.json, "json", false, "print JSON")
	command.Flags().BoolVar(&o.csv, "csv", false, "print CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
}

// show prints a reply: as it is for --json, its rows for --csv, and otherwise
// through forPeople or, if that is nil, as its rows.
func show[Reply any](c *cobra.Command, o output, reply Reply, rows func(Reply) *table.Table, forPeople func(*printer, Reply)) error {
	switch {
	case o.json:
		return printJSON(c.OutOrStdout(), reply)
	case o.csv:
		return rows(reply).CSV(c.OutOrStdout())
	case forPeople == nil:
		return rows(reply).Print(c.OutOrStdout())
	}
	p := newPrinter(c.OutOrStdout())
	forPeople(p, reply)
	return p.Flush()
}

func printJSON[Reply any](w io.Writer, reply Reply) error {
	data, err := json.MarshalIndent(reply, "", "  ")
	if err != nil {
		return err
	}
	// JSON lets through some characters that a terminal acts on.
	out := bufio.NewWriter(w)
	for _, r := range string(data) + "\n" {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // the error stays for Flush
		}
	}
	return out.Flush()
}

// A printer writes for people. Its errors wait for Flush.
type printer struct{ *bufio.Writer }

func newPrinter(w io.Writer) *printer { return &printer{bufio.NewWriter(w)} }

// line prints one line, in which nothing can steer the terminal.
func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(p, text.Printable(fmt.Sprintf(format, args...)))
}

// table prints a table after an empty line, if it has rows.
func (p *printer) table(t *table.Table) {
	if t.Len() > 0 {
		p.line("")
		_ = t.Print(p.Writer)
	}
}

// say prints a command's one line of result.
func say(c *cobra.Command, format string, args ...any) error {
	p := newPrinter(c.OutOrStdout())
	p.line(format, args...)
	return p.Flush()
}

// describeRange says in words what time a reply covers.
func describeRange(b api.Basis) string {
	const layout = "2006-01-02 15:04"
	switch {
	case b.From.IsZero() && b.To.IsZero():
		return "over all time"
	case b.From.IsZero():
		return "before " + b.To.Format(layout+" MST")
	case b.To.IsZero():
		return "since " + b.From.Format(layout+" MST")
	}
	return "from " + b.From.Format(layout) + " to " + b.To.Format(layout+" MST")
}

func describeBasis(b api.Basis) string {
	switch {
	case b.Exact:
		return "exact"
	case b.Generation == 0:
		return "estimated until the first recount"
	}
	return fmt.Sprintf("exact up to generation %d, estimated since", b.Generation)
}

// confirm asks on standard input whether to go on.
func confirm(c *cobra.Command, question string) error {
	c.PrintErr(question + " [y/N] ")
	answer, err := bufio.NewReader(c.InOrStdin()).ReadString('\n')
	if err != nil {
		c.PrintErrln()
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or add --yes")
	}
	return nil
}
