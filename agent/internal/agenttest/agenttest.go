// Package agenttest holds what the agent's tests share: a log whose every line
// can be told from the rest, and a way to run slow cases side by side.
package agenttest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/viewtally/viewtally/internal/testkit"
)

// Key is a viewer key.
var Key = []byte("0123456789abcdef")

// Line returns the n'th request of a made-up log. Its size is SizeOf(n).
func Line(n int) string {
	return fmt.Sprintf(`203.0.113.%d - - [02/Nov/2026:10:00:%02d +0000] "GET /v/clip%d/seg%d.ts?token=hush HTTP/1.1" 200 %d "-" "Player/1"`+"\n",
		n%200, n%60, n%7, n%100, SizeOf(n))
}

// SizeOf returns the response size that marks the n'th request.
func SizeOf(n int) int64 { return 100_000 + int64(n) }

// A Server writes numbered requests to files.
type Server struct {
	TB      testing.TB
	Written int // requests so far, numbered from 0
}

// Lines returns the next n requests.
func (s *Server) Lines(n int) string {
	var lines strings.Builder
	for range n {
		lines.WriteString(Line(s.Written))
		s.Written++
	}
	return lines.String()
}

// Log appends n requests to a file.
func (s *Server) Log(path string, n int) { s.Append(path, s.Lines(n)) }

// Append adds text to a file, making it if need be.
func (s *Server) Append(path, text string) {
	s.TB.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	testkit.Must(s.TB, err)
	_, err = file.WriteString(text)
	testkit.Must(s.TB, err)
	testkit.Must(s.TB, file.Close())
}

// Bytes returns the sum of the sizes of all requests so far.
func (s *Server) Bytes() int64 {
	n := int64(s.Written)
	return n*SizeOf(0) + n*(n-1)/2
}

// Read returns a file's content.
func (s *Server) Read(path string) string {
	s.TB.Helper()
	content, err := os.ReadFile(path)
	testkit.Must(s.TB, err)
	return string(content)
}

// CopyTruncate rotates a log as logrotate's option of that name does.
func (s *Server) CopyTruncate(path, to string) {
	s.Append(to, s.Read(path))
	testkit.Must(s.TB, os.Truncate(path, 0))
}

// Compress does what the gzip command does.
func (s *Server) Compress(path string) {
	s.Append(path+".gz", Gzip(s.Read(path)))
	testkit.Must(s.TB, os.Remove(path))
}

// Gzip returns text compressed.
func Gzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a Buffer takes everything
	w.Close()
	return packed.String()
}

// Together runs cases all at once, however few the cores: they mostly wait.
func Together(t *testing.T, cases map[string]func(*testing.T)) {
	var group sync.WaitGroup
	for name, run := range cases {
		group.Go(func() { t.Run(name, run) })
	}
	group.Wait()
}

// OpenFiles returns the files under dir that this process has open. It skips
// the test on a system that cannot tell.
func OpenFiles(tb testing.TB, dir string) (paths []string) {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		tb.Skip("this system does not list descriptors")
	}
	for _, entry := range entries {
		if path, err := os.Readlink("/proc/self/fd/" + entry.Name()); err == nil && strings.HasPrefix(path, dir+"/") {
			paths = append(paths, path)
		}
	}
	return paths
}
