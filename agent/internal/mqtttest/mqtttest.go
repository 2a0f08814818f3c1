// Package mqtttest runs a real broker inside a test.
package mqtttest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

const program = "mosquitto"

// A Broker listens on loopback, with the settings that docs/readings.md advises.
type Broker struct {
	Address string

	tb      testing.TB
	config  string
	process *exec.Cmd
}

// Start runs a broker until the test ends. The settings are further lines of its configuration.
func Start(tb testing.TB, settings ...string) *Broker {
	tb.Helper()
	dir := tb.TempDir()
	b := &Broker{Address: testkit.FreeAddress(tb), tb: tb, config: filepath.Join(dir, "broker.conf")}
	self, err := user.Current()
	testkit.Must(tb, err)
	testkit.Must(tb, os.WriteFile(b.config, fmt.Appendf(nil,
		"user %s\npersistence true\npersistence_location %s/\nmax_queued_messages 1000000\nset_tcp_nodelay true\nallow_anonymous true\n%s\n%s\n",
		self.Username, dir, Listener(b.Address), strings.Join(settings, "\n")), 0o600))
	b.Resume()
	tb.Cleanup(b.Stop)
	return b
}

// Tool returns the path of one of the broker's programs, such as "pub".
func Tool(tb testing.TB, name string) string { return testkit.Need(tb, program+"_"+name) }

// Listener returns the setting that opens an address.
func Listener(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return "listener " + port + " " + host
}

// Resume starts a stopped broker again, with the sessions that it saved.
func (b *Broker) Resume() {
	b.tb.Helper()
	b.process = exec.Command(testkit.Need(b.tb, program), "-c", b.config)
	testkit.Must(b.tb, b.process.Start())
	testkit.Eventually(b.tb, func() error {
		conn, err := net.Dial("tcp", b.Address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// Stop ends the broker cleanly, if it is running.
func (b *Broker) Stop() {
	if b.process != nil {
		testkit.Must(b.tb, b.process.Process.Signal(syscall.SIGTERM))
		testkit.Must(b.tb, b.process.Wait())
		b.process = nil
	}
}

// Publish sends each line as a QoS 1 message with the broker's own publisher, which also gets the flags.
// It may be called from any goroutine.
func (b *Broker) Publish(topic, lines string, flags ...string) {
	host, port, _ := net.SplitHostPort(b.Address)
	command := exec.CommandContext(b.tb.Context(), Tool(b.tb, "pub"),
		append([]string{"-h", host, "-p", port, "-q", "1", "-t", topic, "-l"}, flags...)...)
	command.Stdin = strings.NewReader(lines + "\n")
	if output, err := command.CombinedOutput(); err != nil {
		b.tb.Errorf("publish: %v: %s", err, output)
	}
}
