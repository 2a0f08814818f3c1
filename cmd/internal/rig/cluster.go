package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
)

// Password is that of every user of a Cluster.
const Password = "p0123"

// BuildNATS compiles the stock nats-server, at the version in go.mod, into dir.
func BuildNATS(dir string) error {
	if output, err := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		return fmt.Errorf("build nats-server: %w: %s", err, output)
	}
	return nil
}

// A Cluster is a site whose hubs share three nats-server processes, on the shipped configuration.
type Cluster struct {
	*Site
	Nodes []*Process
	URLs  string
}

// StartCluster runs the servers, with an account for each agent besides edge1.
func (s *Site) StartCluster(agents ...string) (*Cluster, error) {
	if err := s.configure(agents); err != nil {
		return nil, err
	}
	var addresses, routes, urls []string
	for len(addresses) < 6 {
		address, err := freeport.Loopback()
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	for i := range 3 {
		urls, routes = append(urls, "nats://"+addresses[i]), append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, Password, addresses[3+i]))
	}
	c := &Cluster{Site: s, URLs: strings.Join(urls, ",")}
	for i := range 3 {
		name := fmt.Sprint("nats", i)
		node := &Process{Program: filepath.Join(s.Bin, "nats-server"), Args: []string{"--config", s.Path("conf", "cluster.conf")}, Output: s.Path(name + ".out"), Env: []string{
			"NATS_NAME=" + name, "NATS_STORE=" + s.Path(name), "NATS_ROUTES=[" + strings.Join(routes, ", ") + "]",
			fmt.Sprintf("NATS_LISTEN=%q", addresses[i]), fmt.Sprintf("NATS_CLUSTER_LISTEN=%q", addresses[3+i]),
		}}
		for _, user := range []string{"SYSTEM", "ROUTE", "HUB", "ADMIN", "READER", "EDGE1"} {
			node.Env = append(node.Env, user+"_PASSWORD="+Password)
		}
		c.Nodes, s.processes = append(c.Nodes, node), append(s.processes, node)
		if err := node.Start(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

var agentAccount = regexp.MustCompile(`(?ms)^  agent-edge1 \{.*?^  \}\n`)

// configure copies deploy/nats, and repeats the agent's account as its comment says to.
func (s *Site) configure(agents []string) error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err == nil {
		err = os.CopyFS(s.Path("conf"), os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "deploy", "nats")))
	}
	if err != nil {
		return fmt.Errorf("copy the servers' configuration: %w", err)
	}
	path := s.Path("conf", "accounts.conf")
	accounts, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(agentAccount.ReplaceAllStringFunc(string(accounts), func(first string) string {
		all := []string{first}
		for _, name := range agents {
			all = append(all, strings.ReplaceAll(first, "edge1", name))
		}
		return strings.Join(all, "")
	})), 0o600)
}

// AddHub runs a hub with its data in the folder of a name, and returns once it
// is one of the team. The site's commands use the invite of the one named "hub".
func (c *Cluster) AddHub(ctx context.Context, name string, flags ...string) (*Process, error) {
	hub, err := c.Start(name, filepath.Join(c.Bin, "viewtally"),
		append([]string{"hub", "--data", c.Path(name), "--nats", c.URLs, "--nats-user", "hub", "--nats-password", Password}, flags...)...)
	if err != nil {
		return nil, err
	}
	return hub, c.AwaitMember(ctx, hub)
}

// AwaitMember returns once a hub is one of the team, and some hub leads.
func (c *Cluster) AwaitMember(ctx context.Context, hub *Process) error {
	return Await(ctx, func() (bool, error) {
		if hub.Exited() {
			return false, fmt.Errorf("the hub exited: %s", hub.Log())
		}
		hubs := c.Hubs(ctx)
		return slices.ContainsFunc(hubs, func(h api.Hub) bool { return h.PID == hub.PID() }) && slices.ContainsFunc(hubs, func(h api.Hub) bool { return h.Leads }), nil
	})
}

// Hubs returns the team, or nothing if no hub answers.
func (c *Cluster) Hubs(ctx context.Context) []api.Hub {
	client, err := c.Connect()
	if err != nil {
		return nil
	}
	defer client.Close()
	team, _ := api.Call[api.Hubs](ctx, client, api.HubsSubject, api.Empty{})
	return team.Hubs
}

// Admit writes the invite of a user that the servers have, where Invite and StartAgent find it.
func (c *Cluster) Admit(ctx context.Context, name, role string) error {
	_, err := c.Run(ctx, "invite", name, "--role", role, "--replace", "--nats-user", name, "--nats-password", Password, "--out", c.Path(name+".invite"))
	return err
}
