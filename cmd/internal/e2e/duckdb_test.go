package e2e

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

// viewsFromLog counts the simulated audience's views straight from the raw log.
const viewsFromLog = `
CREATE TABLE views AS
WITH lines AS (
  SELECT split_part(split_part(request, ' ', 2), '?', 1) AS path, address || agent AS viewer, bytes, agent,
         split_part(referrer, '/', 3) AS referrer, strptime(clock, '[%d/%b/%Y:%H:%M:%S') AS t
  FROM read_csv('edge0.log', delim = ' ', quote = '"', header = false, auto_detect = false,
    columns = {address: 'VARCHAR', ident: 'VARCHAR', login: 'VARCHAR', clock: 'VARCHAR', zone: 'VARCHAR',
               request: 'VARCHAR', status: 'INT', bytes: 'BIGINT', referrer: 'VARCHAR', agent: 'VARCHAR'})
  WHERE status IN (200, 206) AND agent NOT LIKE '%bot%' AND regexp_matches(path, '\.(ts|m4s|mp4)$')),
named AS (SELECT *, regexp_extract(path, '^/\w+/\w+') AS video, row_number() OVER () AS n FROM lines),
marked AS (
  SELECT *, coalesce(t - lag(t) OVER (PARTITION BY video, viewer ORDER BY t, n) > INTERVAL 30 MINUTE, true) AS starts FROM named),
numbered AS (SELECT *, sum(starts::INT) OVER (PARTITION BY video, viewer ORDER BY t, n) AS view FROM marked)
SELECT video, viewer, min(t) AS started, count(*) AS requests, sum(bytes) AS bytes, min(referrer) AS referrer,
       CASE WHEN min(agent) LIKE '%Apple TV%' THEN 'tv' WHEN min(agent) LIKE '%Mobile%' THEN 'mobile' ELSE 'desktop' END AS device,
       strftime(min(t), '%Y-%m-%d') AS day, strftime(min(t), '%Y-%m-%dT%H:00:00Z') AS hour
FROM numbered GROUP BY video, viewer, view`

func (s *site) duckDB(sql string) [][]string {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), testkit.Need(s.t, "duckdb"), "-csv", "-bail", "peer.db", "-c", sql)
	command.Dir, command.Stderr = s.Dir, s.t.Output()
	output, err := command.Output()
	testkit.Must(s.t, err)
	return s.rows(string(output))
}

func (s *site) rows(text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	testkit.Must(s.t, err)
	return rows[min(1, len(rows)):]
}

func rowsOfTop(top api.Top) (rows [][]string) {
	for _, row := range top.Videos {
		rows = append(rows, strings.Fields(fmt.Sprintln(row.Video, row.Views, row.Viewers, row.Requests, row.Bytes)))
	}
	return rows
}

func wantSameRows(t *testing.T, what string, got, want [][]string) {
	t.Helper()
	if len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%s: %d rows differ from DuckDB's %d:\n%v\n%v", what, len(got), len(want), got[:min(3, len(got))], want[:min(3, len(want))])
	}
}

func TestAnswersEqualDuckDBs(t *testing.T) {
	testkit.Need(t, "duckdb")
	s := newSite(t)
	logs, _ := s.logs(1, audience.Options{Seed: 4})
	s.hub("--batch-every", "0")
	s.run("import", logs[0])
	s.run("batch", "run")
	s.duckDB(viewsFromLog)

	const figures = "count(*) AS views, count(DISTINCT viewer), sum(requests), sum(bytes) FROM views"
	random := rand.New(rand.NewPCG(1, 0))
	for range 20 {
		start := audience.Defaults().Start.Add(time.Duration(random.IntN(48*60)) * time.Minute)
		from, to := start.Format(time.DateTime), start.Add(time.Duration(60+random.IntN(36*60))*time.Minute).Format(time.DateTime)
		where := fmt.Sprintf("WHERE started >= '%s' AND started < '%s'", from, to)
		wantSameRows(t, "top "+where, rowsOfTop(ask[api.Top](s, "top", "--limit", "0", "--from", from, "--to", to)),
			s.duckDB("SELECT video, "+figures+" "+where+" GROUP BY ALL ORDER BY views DESC, video"))

		dimensions := []string{"video", "referrer", "device", "day", "hour"}
		random.Shuffle(len(dimensions), func(i, j int) { dimensions[i], dimensions[j] = dimensions[j], dimensions[i] })
		by := strings.Join(dimensions[:1+random.IntN(3)], ",")
		args := []string{"query", "--csv", "--by", by, "--from", from, "--to", to}
		if random.IntN(2) == 0 {
			args, where = append(args, "--where", "device=tv", "--where", "device=mobile"), where+" AND device != 'desktop'"
		}
		got, want := s.rows(s.run(args...)), s.duckDB("SELECT "+by+", "+figures+" "+where+" GROUP BY ALL")
		slices.SortFunc(got, slices.Compare)
		slices.SortFunc(want, slices.Compare)
		wantSameRows(t, "query by "+by+" "+where, got, want)
	}

	s.run("export", "export")
	s.run("retract", "--video", ask[api.Top](s, "top").Videos[1].Video, "--to", "2026-11-03", "--reason", "a test", "--yes")
	s.run("export", "export")
	all := rowsOfTop(ask[api.Top](s, "top", "--limit", "0"))
	wantSameRows(t, "exported views", all, s.duckDB(documented(t, "export.md", "read_parquet('export/views")))
	wantSameRows(t, "exported events", all, s.duckDB(documented(t, "export.md", "read_parquet('export/events")))
}
