package tui

import (
	"flag"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

var scenes = []struct {
	name string
	play func(*user, *recording)
}{
	{"top", func(u *user, hub *recording) {
		hub.rows[6], hub.rows[9] = hub.rows[9], hub.rows[6]
		u.wait(1)
		u.keys("j")
	}},
	{"search", func(u *user, _ *recording) { u.keys("/ -11") }},
	{"video", func(u *user, _ *recording) { u.keys("j enter") }},
	{"fleet", func(u *user, _ *recording) { u.keys("3"); u.wait(20) }},
	{"pipeline", func(u *user, _ *recording) { u.keys("4"); u.wait(20) }},
	{"devices", func(u *user, _ *recording) { u.keys("5 j") }},
	{"help", func(u *user, _ *recording) { u.keys("?") }},
	{"away", func(u *user, hub *recording) { hub.err = api.ErrNoHub; u.wait(7) }},
	{"empty", func(u *user, hub *recording) { *hub = recording{basis: api.Basis{Exact: true}}; u.wait(1) }},
}

func TestScreensMatchTheirGoldenFiles(t *testing.T) {
	for _, scene := range scenes {
		for _, size := range [][2]int{{80, 24}, {200, 60}} {
			name := fmt.Sprintf("%s-%dx%d", scene.name, size[0], size[1])
			t.Run(name, func(t *testing.T) {
				hub := busyHub()
				u := open(t, hub, size[0], size[1])
				scene.play(u, hub)
				path, got := filepath.Join("testdata", name+".txt"), u.shown.String()
				if *update {
					testkit.Must(t, os.WriteFile(path, []byte(got), 0o644))
				}
				want, err := os.ReadFile(path)
				testkit.Must(t, err)
				if got != string(want) {
					t.Errorf("got\n%s\nwant\n%s\nIf the change is meant, run go test ./tui -update", got, want)
				}
			})
		}
	}
}

// Terminals measure text in two ways, and the columns must be straight in both.
func TestEveryFrameFillsItsWindowExactly(t *testing.T) {
	for _, scene := range scenes {
		hub := busyHub()
		u := open(t, hub, 200, 60)
		scene.play(u, hub)
		for _, width := range []int{1, 39, 40, 41, 57, 71, 72, 79, 100, 121, 333} {
			for _, height := range []int{1, 9, 10, 11, 17, 35, 90} {
				u.send(tea.WindowSizeMsg{Width: width, Height: height})
				lines := strings.Split(u.View().Content, "\n")
				if len(lines) != height {
					t.Fatalf("%s at %dx%d has %d lines", scene.name, width, height, len(lines))
				}
				for _, line := range lines {
					if ansi.StringWidth(line) != width || ansi.StringWidthWc(line) != width {
						t.Fatalf("%s at %dx%d has the line %q", scene.name, width, height, ansi.Strip(line))
					}
				}
			}
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, scene := range scenes[:5] {
		for _, size := range [][2]int{{80, 24}, {200, 60}} {
			b.Run(fmt.Sprintf("%s-%dx%d", scene.name, size[0], size[1]), func(b *testing.B) {
				hub := busyHub()
				u := open(b, hub, size[0], size[1])
				u.send(tea.BackgroundColorMsg{Color: color.Black})
				scene.play(u, hub)
				b.ReportAllocs()
				for b.Loop() {
					u.View()
				}
			})
		}
	}
}
