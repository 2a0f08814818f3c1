package main

import (
	"bufio"
	"bytes"
	"embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/internal/freeport"
)

//go:embed peers
var peerFiles embed.FS

func (b *bench) script(name string) string {
	script, _ := peerFiles.ReadFile("peers/" + name) // the names are constants
	if strings.HasPrefix(name, "clickhouse") {
		return b.shape.sql(string(script), "concat('/hls/', splitByChar('/', path)[3])")
	}
	return b.shape.sql(string(script), "'/hls/' || split_part(path, '/', 3)")
}

// output runs a peer in the site's folder, and returns the lines that it prints.
func (b *bench) output(input, program string, args ...string) ([]string, error) {
	var complaints bytes.Buffer
	command := exec.CommandContext(b.ctx, program, args...)
	command.Dir, command.Stdin, command.Stderr = b.Dir, strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, err, complaints.Bytes())
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n"), nil
}

func (b *bench) duckDB(sql string) ([]string, error) {
	return b.output(sql, "duckdb", "-csv", "-noheader", "-bail", "peer.db")
}

// timeInDuckDB runs setup, then times each job inside the process, and returns
// what the last job and check print.
func (b *bench) timeInDuckDB(setup string, jobs []string, check string) (times samples, printed []string, err error) {
	const clock = "\nSELECT 'clock', epoch_us(now());\n"
	lines, err := b.duckDB(setup + clock + strings.Join(jobs, clock) + clock + check)
	var last time.Duration
	for _, line := range lines {
		digits, isClock := strings.CutPrefix(line, "clock,")
		if !isClock {
			printed = append(printed, line)
			continue
		}
		micros, _ := strconv.ParseInt(digits, 10, 64)
		now := time.Duration(micros) * time.Microsecond
		if last != 0 {
			times = append(times, now-last)
		}
		if last = now; len(times) < len(jobs) {
			printed = nil
		}
	}
	return times, printed, err
}

func (b *bench) hasClickHouse() bool {
	if _, err := b.output("", "node", "-e", `require.resolve("chdb")`); err != nil {
		b.absent = append(b.absent, "chdb")
		return false
	}
	return true
}

// recountInClickHouse times the recount, and returns the total views that it finds.
func (b *bench) recountInClickHouse() (times samples, views string, err error) {
	if _, err := b.duckDB("COPY events TO 'events.parquet'"); err != nil {
		return nil, "", err
	}
	lines, err := b.output("", "node", "-e", b.script("clickhouse.js"), "--", b.script("clickhouse-load.sql"), b.script("clickhouse-recount.sql"), strconv.Itoa(b.rounds))
	if err != nil {
		return nil, "", err
	}
	for _, line := range lines[:len(lines)-1] {
		took, err := time.ParseDuration(line + "s")
		if err != nil {
			return nil, "", err
		}
		times = append(times, took)
	}
	return times, lines[len(lines)-1], nil
}

// startRedis fills a sorted set with the true views, and returns a request for
// its top 100: nil if Redis is not installed. The site's end stops it.
func (b *bench) startRedis() (rank func(round int) error, err error) {
	program, ok := b.find("redis-server")
	if !ok {
		return nil, nil
	}
	address, err := freeport.Loopback()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	if _, err := b.Start("redis", program, "--bind", host, "--port", port, "--save", "", "--dir", b.Dir); err != nil {
		return nil, err
	}
	var conn net.Conn
	if err := rig.Await(b.ctx, func() (bool, error) {
		conn, _ = net.Dial("tcp", address)
		return conn != nil, nil
	}); err != nil {
		return nil, err
	}
	replies := bufio.NewReaderSize(conn, 64<<10)
	ask := func(command string, lines int) (err error) {
		_, err = io.WriteString(conn, command+"\r\n")
		for ; lines > 0 && err == nil; lines-- {
			_, err = replies.ReadSlice('\n')
		}
		return err
	}
	for _, figures := range b.truth {
		if err := ask(fmt.Sprint("ZADD views ", figures.Views, " ", figures.Video), 1); err != nil {
			return nil, err
		}
	}
	return func(int) error { return ask("ZREVRANGE views 0 99 WITHSCORES", 1+4*min(100, len(b.truth))) }, nil
}

var rowsIngested = regexp.MustCompile(`vl_rows_ingested_total\{[^}]*file[^}]*\} (\d+)`)

// shipWithVLAgent has vlagent parse a JSON log into its disk buffer, and returns its CPU time and peak memory.
func (b *bench) shipWithVLAgent(program, log string) (cpu time.Duration, memory string, err error) {
	address, err := freeport.Loopback()
	if err != nil {
		return 0, "", err
	}
	nowhere, err := freeport.Loopback()
	if err != nil {
		return 0, "", err
	}
	agent, err := b.Start("vlagent", program, "-httpListenAddr="+address, "-fileCollector.glob="+log, "-tmpDataPath="+b.Path("vlagent"),
		"-fileCollector.fileField=", "-fileCollector.hostnameField=", "-fileCollector.msgField=method",
		"-remoteWrite.maxBlockSize=1MiB", "-remoteWrite.url=http://"+nowhere+"/insert/native")
	if err != nil {
		return 0, "", err
	}
	defer agent.Kill()
	err = b.awaitSlowly(func() (bool, error) {
		if agent.Exited() {
			return false, fmt.Errorf("vlagent exited: %s", agent.Log())
		}
		match := rowsIngested.FindSubmatch(metricsAt(address))
		return match != nil && string(match[1]) == strconv.Itoa(b.shape.Lines), nil
	})
	return cpuOf(agent), memoryOf(agent, "VmHWM"), err
}

func metricsAt(address string) []byte {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	return metrics
}

// awaitSlowly polls seldom enough not to add to the CPU time being measured.
func (b *bench) awaitSlowly(done func() (bool, error)) error {
	return rig.Await(b.ctx, func() (bool, error) {
		time.Sleep(100 * time.Millisecond)
		return done()
	})
}

// agree fails unless a peer's answer is ours.
func agree(peer string, theirs, ours []string) error {
	for i := range max(len(ours), len(theirs)) {
		if i >= len(ours) || i >= len(theirs) || ours[i] != theirs[i] {
			return fmt.Errorf("%s's answer differs from row %d on: it has %q, and we have %q", peer, i+1, theirs[i:min(i+1, len(theirs))], ours[i:min(i+1, len(ours))])
		}
	}
	return nil
}
