package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func TestASmallMaxPayloadIsRefused(t *testing.T) {
	for _, config := range []string{
		`max_payload: 512KB`,
		`no_auth_user: hub, accounts { A { jetstream: enabled, users: [{user: hub, password: p}], limits: {max_payload: 512KB} } }`,
	} {
		var options server.Options
		testkit.Must(t, options.ProcessConfigString(config))
		ctx, cancel := context.WithCancel(t.Context())
		err := hub.Run(ctx, hub.Config{Data: t.TempDir(), NATS: &cluster.Servers{URL: startServer(t, &options)}, Ready: func(jetstream.Invite) { cancel() }})
		if cancel(); !strings.Contains(fmt.Sprint(err), "set max_payload") {
			t.Errorf("with %s: got %v", config, err)
		}
	}
}

// relay passes connections on to a server. Once object is set, it adds one error to what the server says.
func relay(t *testing.T, url string, object *atomic.Bool) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	pass := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(upstream, client); upstream.Close() }()
		for buffer, n := make([]byte, 1<<20), 0; err == nil; {
			n, err = upstream.Read(buffer)
			if _, _ = client.Write(buffer[:n]); bytes.HasSuffix(buffer[:n], []byte("}\r\n")) && object.Swap(false) {
				fmt.Fprint(client, "-ERR 'Something New'\r\n")
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func TestAHubOutlastsAnErrorThatTheLibraryDoesNotKnow(t *testing.T) {
	var object atomic.Bool
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	starts := 0
	err := hub.Run(ctx, hub.Config{Data: t.TempDir(), NATS: &cluster.Servers{URL: relay(t, startServer(t, &server.Options{}), &object)}, Ready: func(admin jetstream.Invite) {
		if starts++; starts == 1 {
			object.Store(true)
			return
		}
		defer cancel()
		client := must(api.Connect(admin))
		defer client.Close()
		if _, err := client.Top(ctx, api.TopRequest{}); err != nil {
			t.Error(err)
		}
	}})
	if err != nil || starts != 2 {
		t.Errorf("the hub started %d times, and ended with %v", starts, err)
	}
}
