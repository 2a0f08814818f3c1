package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
)

func queryCommand() *cobra.Command {
	var request api.QueryRequest
	var out output
	command := &cobra.Command{
		Use:   "query",
		Short: "Group and filter the views of the last recount",
		Long: `Group and filter the views of the last recount. The dimensions are video,
referrer, device, player, country, host, agent, hour, day and, for admins, viewer.
Conditions on one dimension are alternatives; those on different ones must all hold.`,
		Example: "  viewtally query --by day,device --last 7d\n  viewtally query --by referrer --where video=/vod/ocean",
		Args:    cli.MatchUse,
	}
	flags := command.Flags()
	flags.StringSliceVar((*[]string)(&request.By), "by", nil, "group by `DIM,...`")
	flags.StringArrayVar((*[]string)(&request.Where), "where", nil, "keep the views with `DIM=VALUE`; may be repeated")
	request.Limit = flags.Int("limit", 0, "how many rows; 0 for all")
	rangeFlags(flags, &request.Range)
	out.register(command)
	return asking(command, func(s *session) error {
		query, err := s.Query(s.ctx, request)
		if err != nil {
			return err
		}
		defer cli.Warn(s.Command, query.Warnings...)
		if !query.Exact && query.Generation == 0 {
			defer cli.Warn(s.Command, `a query sees only recounted views, and there has been no recount yet; "viewtally batch run" makes one`)
		} else if !query.Exact {
			defer cli.Warn(s.Command, fmt.Sprintf(`what came after generation %d is not in these figures; "viewtally batch run" brings it in`, query.Generation))
		}
		empty := noValue
		if out.csv {
			empty = ""
		}
		return show(s.Command, out, query, func(q api.Query) *table.Table { return queryRows(q, empty) }, nil)
	})
}

func queryRows(query api.Query, empty string) *table.Table {
	var header []string
	for _, dimension := range query.By {
		header = append(header, string(dimension))
	}
	t := table.New(append(header, "views", "viewers", "requests", "bytes")...)
	for _, row := range query.Rows {
		var cells []table.Cell
		for _, dimension := range query.By {
			cells = append(cells, table.Text(cmp.Or(**row.Field(dimension), empty)))
		}
		t.Add(append(cells, table.Count(row.Views), table.Count(row.Viewers), table.Count(row.Requests), table.Bytes(row.Bytes))...)
	}
	return t
}
