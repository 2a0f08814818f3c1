package command

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/text"
)

func rulesCommand() *cobra.Command {
	return parent("rules", "Show or change the counting rules", rulesShowCommand(), rulesSetCommand())
}

func rulesShowCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{Use: "show", Short: "Print the rules, as a file that \"rules set\" accepts", Args: cli.MatchUse}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the rules' version")
	return asking(command, func(s *session) error {
		current, err := api.Call[api.Rules](s.ctx, s.Client, api.RulesShowSubject, api.Empty{})
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(s.OutOrStdout(), current)
		}
		_, err = io.WriteString(s.OutOrStdout(), withLearnt(current))
		return err
	})
}

const learntMark = "# Learnt: "

// withLearnt returns the rules' text, and as comments what the hub has learnt,
// in place of any such comments that the text has from an earlier time.
func withLearnt(current api.Rules) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSuffix(current.Text, "\n") + "\n") {
		if !strings.HasPrefix(line, learntMark) {
			out.WriteString(line)
		}
	}
	for _, token := range current.Tokens {
		folder, _, _ := strings.Cut(token, "*/")
		fmt.Fprintf(&out, learntMark+"in %s, * differs for each viewer and is left out of ids; keep_ids = [%q] undoes that.\n",
			text.Printable(token), "^"+regexp.QuoteMeta(folder))
	}
	return out.String()
}

func rulesSetCommand() *cobra.Command {
	var request api.RulesRequest
	var out output
	command := &cobra.Command{
		Use:   "set FILE",
		Short: "Replace the rules, and recount all history under them",
		Long: `Check a rules file, show what it would change, and on your word store it as a new
version and recount. The old figures are served until the new ones are whole.`,
		Args: cli.MatchUse,
	}
	command.Flags().BoolVar(&request.Yes, "yes", false, "do not ask")
	out.register(command)
	return withHub(command, func(s *session) error {
		parsed, err := readRules(s.args[0])
		if err != nil {
			return err
		}
		request.Text = parsed.Text
		return correct(s, out, api.RulesSetSubject, &request, "Set these rules?", func(api.Change) { request.Yes = true })
	})
}

// readRules returns the rules in a file, or the defaults for no path.
func readRules(path string) (*rules.Rules, error) {
	if path == "" {
		return rules.Default(), nil
	}
	content, err := text.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf(`%w; "viewtally rules show" prints a file to start from`, err)
	}
	return rules.Parse(path, content)
}

// correct sends a request. If that is only a preview, it shows it and asks, and
// sends the request again once agree has amended it.
func correct[Request any](s *session, out output, subject string, request *Request, question string, agree func(preview api.Change)) error {
	change, err := api.Call[api.Change](s.ctx, s.Client, subject, request)
	if err != nil {
		return err
	}
	report := func(p *printer, change api.Change) {
		printChange(p, change)
		printApplied(p, change)
	}
	if !change.Applied {
		preview := newPrinter(s.OutOrStdout())
		if out.json || out.csv {
			preview = newPrinter(s.ErrOrStderr())
		}
		printChange(preview, change)
		if err := preview.Flush(); err != nil {
			return err
		}
		if err := confirm(s.Command, "\n"+question); err != nil {
			return err
		}
		agree(change)
		if change, err = api.Call[api.Change](s.ctx, s.Client, subject, request); err != nil {
			return err
		}
		report = printApplied
	}
	return show(s.Command, out, change, differenceRows, report)
}

func printChange(p *printer, c api.Change) {
	if r := c.Retraction; r != nil {
		p.line("Events:   %s", text.Count(r.Events))
	}
	p.line("Views:    %s -> %s", text.Count(c.Before.Views), text.Count(c.After.Views))
	p.line("Videos:   %s -> %s; views differ for %s", text.Count(c.Before.Videos), text.Count(c.After.Videos), text.Plural(c.Changed, "video"))
	p.line("Requests: %s -> %s", text.Count(c.Before.Requests), text.Count(c.After.Requests))
	if c.ReadingsBefore+c.ReadingsAfter > 0 {
		p.line("Readings: %s -> %s", text.Count(c.ReadingsBefore), text.Count(c.ReadingsAfter))
	}
	p.table(differenceRows(c))
}

func printApplied(p *printer, c api.Change) {
	p.line("")
	switch r := c.Retraction; {
	case r == nil:
		p.line("Stored rules version %d. Serving generation %d.", c.Rules, c.Generation)
	case r.Undone.IsZero():
		p.line(`Stored retraction %d; "viewtally retract --undo %[1]d" undoes it. Serving generation %d.`, r.ID, c.Generation)
	default:
		p.line("Undid retraction %d. Serving generation %d.", r.ID, c.Generation)
	}
}

func differenceRows(c api.Change) *table.Table {
	t := table.New("before", "after", "video")
	for _, d := range c.Videos {
		t.Add(table.Count(d.Before), table.Count(d.After), table.Text(d.Video))
	}
	return t
}
