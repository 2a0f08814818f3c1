package main

import (
	"fmt"
	"os"
	"os/exec"
)

// size builds the agent as the packages do, without its symbols.
func (b *bench) size() error {
	program := b.Path("stripped-agent")
	build := exec.CommandContext(b.ctx, "go", "build", "-trimpath", "-ldflags", "-s -w", "-o", program,
		"github.com/viewtally/viewtally/cmd/viewtally-agent")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the agent: %w: %s", err, output)
	}
	info, err := os.Stat(program)
	if err == nil {
		b.row("Size of `viewtally-agent`", fmt.Sprintf("%.1f MB", float64(info.Size())/1e6))
	}
	return err
}
