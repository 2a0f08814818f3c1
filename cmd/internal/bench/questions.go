package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/hub/api"
)

// ask times n requests over TCP, up to the arrival of the reply's bytes, and returns the last reply.
func (b *bench) ask(n int, subject string, body func(round int) string) (times samples, reply []byte, err error) {
	conn, err := b.client.Invite().Connect()
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	times, err = measure(n, func(round int) error {
		reply, err = request(conn, subject, body(round))
		return err
	})
	return times, reply, err
}

func request(conn *nats.Conn, subject, body string) ([]byte, error) {
	message, err := conn.Request(subject, []byte(body), time.Minute)
	if err != nil {
		return nil, err
	}
	if refusal := message.Header.Get(micro.ErrorHeader); refusal != "" {
		return nil, fmt.Errorf("%s %s: %s", subject, body, refusal)
	}
	return message.Data, nil
}

// rangeOf returns a range of a third of the log's time. It differs from round to
// round, so that the hub has nothing cached. Every 60th starts on the hour.
func (b *bench) rangeOf(round int) (from, to time.Time) {
	hours := cmp.Or(b.shape.Hours, audience.Defaults().Hours)
	from = audience.Defaults().Start.Add(time.Duration(round%int(hours*40)) * time.Minute)
	return from, from.Add(time.Duration(hours*20) * time.Minute)
}

func (b *bench) rangeFields(round int) string {
	from, to := b.rangeOf(round)
	return fmt.Sprintf(`"from":%q,"to":%q`, from.Format(time.RFC3339), to.Format(time.RFC3339))
}

func (b *bench) top() error {
	// How the kernel places two busy processes changes their times twofold, and
	// lasts a while. So the three take many turns.
	const turns, n = 20, 500
	var library, bare, redis samples
	rank, err := b.startRedis()
	if err != nil {
		return err
	}
	for range turns {
		byLibrary, _, libraryErr := b.ask(n, api.TopSubject, func(int) string { return "" })
		bySocket, socketErr := b.askBare(n, api.TopSubject)
		if library, bare, err = append(library, byLibrary...), append(bare, bySocket...), cmp.Or(libraryErr, socketErr); err == nil && rank != nil {
			var theirs samples
			theirs, err = measure(n, rank)
			redis = append(redis, theirs...)
		}
		if err != nil {
			return err
		}
	}
	b.row("Top 100 of all time over NATS, idle", library.spread())
	if rank != nil {
		const peer = "Redis, ids and views only, from a bare socket"
		b.race("The same, p50, through nats.go", library.median(), peer, redis.median())
		b.race("The same, p50, from a bare socket", bare.median(), peer, redis.median())
	}
	return b.topOfADay()
}

func (b *bench) topOfADay() error {
	const n = 301
	repeated, _, err := b.ask(n, api.TopSubject, func(int) string { return "{" + b.rangeFields(0) + "}" })
	if err != nil {
		return err
	}
	fresh, reply, err := b.ask(n, api.TopSubject, func(round int) string { return "{" + b.rangeFields(n-1-round) + "}" })
	if _, ok := b.find("duckdb"); err != nil || !ok {
		return err
	}
	// DuckDB's table is by the hour, so its answer is ours only for whole hours.
	from, to := b.rangeOf(0)
	question := fmt.Sprintf("SELECT video, sum(views) AS n FROM hourly WHERE hour >= %d AND hour < %d GROUP BY 1 HAVING n > 0 ORDER BY 2 DESC, 1 LIMIT 100;",
		from.Unix()/3600, (to.Unix()+3599)/3600)
	theirs, rows, err := b.timeInDuckDB(b.script("duckdb-load.sql")+b.script("duckdb-recount.sql"), slices.Repeat([]string{question}, n), "")
	var top api.Top
	if err = cmp.Or(err, json.Unmarshal(reply, &top)); err != nil {
		return err
	}
	const peer = "DuckDB, in process, from an hourly table"
	job := fmt.Sprintf("Top 100 of %.3g hours over NATS", to.Sub(from).Hours())
	b.race(job+", a new range each time", fresh.median(), peer, theirs.median())
	b.race(job+", asked again", repeated.median(), peer, theirs.median())
	if to.Minute() != 0 {
		return nil
	}
	return agree("DuckDB", rows, rankingOf(top))
}

func (b *bench) query() error {
	const n = 21
	ours, reply, err := b.ask(n, api.QuerySubject, func(int) string { return `{"by":["referrer","device"]}` })
	if _, ok := b.find("duckdb"); err != nil || !ok {
		return err
	}
	took, err := measure(1, func(int) error {
		_, err := b.Run(b.ctx, "export", "export")
		return err
	})
	if err != nil {
		return err
	}
	b.row("`export`", brief(took.median()))
	const question = `SELECT referrer, device, count(*) AS views, count(DISTINCT viewer), sum(requests), sum(bytes)
		FROM 'export/views/*/*.parquet' GROUP BY ALL ORDER BY views DESC, referrer, device;`
	theirs, rows, err := b.timeInDuckDB("", slices.Repeat([]string{question}, n), "")
	var query api.Query
	if err = cmp.Or(err, json.Unmarshal(reply, &query)); err != nil {
		return err
	}
	b.race("`query` by two dimensions over NATS", ours.median(), "DuckDB, in process, on the exported views", theirs.median())
	var ourRows []string
	for i, g := range query.Rows {
		ourRows = append(ourRows, fmt.Sprintf("%s,%s,%d,%d,%d,%d", *g.Referrer, *g.Device, g.Views, g.Viewers, g.Requests, g.Bytes))
		if i < len(rows) {
			rows[i] = strings.ReplaceAll(rows[i], `""`, "")
		}
	}
	return agree("DuckDB", rows, ourRows)
}

// questions times each kind of question, over NATS and from the start of the command.
func (b *bench) questions() error {
	const n = 21
	video := b.truth[0].Video
	asked := 1000 // past the ranges of earlier jobs
	for _, q := range []struct {
		subject, fields string
		args            []string
		ranged          bool
	}{
		{api.TopSubject, `"by":"views"`, []string{"top"}, false},
		{api.TopSubject, `"by":"views"`, []string{"top"}, true},
		{api.TopSubject, `"by":"viewers"`, []string{"top", "--by", "viewers"}, true},
		{api.TopSubject, `"by":"bytes"`, []string{"top", "--by", "bytes"}, true},
		{api.TopSubject, `"by":"watching"`, []string{"top", "--by", "watching"}, true},
		{api.TopSubject, `"by":"trending"`, []string{"top", "--by", "trending"}, true},
		{api.VideoSubject, fmt.Sprintf(`"video":%q`, video), []string{"video", video}, false},
		{api.VideoSubject, fmt.Sprintf(`"video":%q,"step":"1m"`, video), []string{"video", video, "--step", "1m"}, true},
		{api.QuerySubject, `"by":"day,device"`, []string{"query", "--by", "day,device"}, false},
		{api.QuerySubject, `"by":"video,player","limit":100`, []string{"query", "--by", "video,player", "--limit", "100"}, true},
	} {
		overNATS, _, err := b.ask(n, q.subject, func(int) string {
			if asked++; q.ranged {
				return "{" + q.fields + "," + b.rangeFields(asked) + "}"
			}
			return "{" + q.fields + "}"
		})
		if err != nil {
			return err
		}
		byCommand, err := measure(n, func(int) error {
			args := q.args
			asked++
			if from, to := b.rangeOf(asked); q.ranged {
				args = slices.Concat(args, []string{"--from", from.Format(time.RFC3339), "--to", to.Format(time.RFC3339)})
			}
			_, err := b.Run(b.ctx, args...)
			return err
		})
		if err != nil {
			return err
		}
		job := "`" + strings.Replace(strings.Join(q.args, " "), video, "ID", 1) + "`"
		if q.ranged {
			job += ", a new range each time"
		}
		b.row(job+": NATS; command", brief(overNATS.median())+"; "+brief(byCommand.median()))
	}
	return nil
}
