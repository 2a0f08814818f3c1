package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/viewtally/viewtally/cmd/internal/rig"
)

type siteKey struct{}

type scriptSite struct {
	*rig.Site
	hub *rig.Process
}

// TestScripts runs the sessions in testdata, each as a user would type it.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			s, err := rig.NewSite(bin, env.WorkDir)
			env.Defer(s.Close)
			env.Values[siteKey{}] = &scriptSite{Site: s}
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("VIEWTALLY_INVITE", s.AdminInvite())
			env.Setenv("ADDRESS", s.Address)
			env.Setenv("XDG_STATE_HOME", env.WorkDir)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"starthub": func(ts *testscript.TestScript, _ bool, _ []string) {
				s := ts.Value(siteKey{}).(*scriptSite)
				var err error
				s.hub, err = s.StartHub(t.Context(), "--batch-every", "0")
				ts.Check(err)
			},
			"stophub": func(ts *testscript.TestScript, _ bool, _ []string) {
				_, err := ts.Value(siteKey{}).(*scriptSite).hub.Stop()
				ts.Check(err)
			},
			"plays": appendPlays,
			"fails": fails,
		},
	})
}

// appendPlays is "plays LOG PATH TIME FIRST LAST": the viewers with those numbers each fetch PATH at TIME.
func appendPlays(ts *testscript.TestScript, _ bool, args []string) {
	at, err := time.Parse("2006-01-02T15:04", args[2])
	ts.Check(err)
	first, err := strconv.Atoi(args[3])
	ts.Check(err)
	last, err := strconv.Atoi(args[4])
	ts.Check(err)
	log, err := os.OpenFile(ts.MkAbs(args[0]), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	defer log.Close()
	for viewer := first; viewer <= last; viewer++ {
		fmt.Fprintf(log, "2001:db8:%x::1 - - [%s] \"GET %s HTTP/1.1\" 200 5000 \"-\" \"mpv\"\n", viewer, at.Format("02/Jan/2006:15:04:05 -0700"), args[1])
	}
}

// fails is "fails CODE ARGS...": viewtally exits with CODE, prints no result, and says why in one line.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("viewtally", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	if ts.ReadFile("stdout") != "" || strings.Count(ts.ReadFile("stderr"), "\n") != 1 {
		ts.Fatalf("want one line, on standard error")
	}
}
