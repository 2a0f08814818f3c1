// Viewtally counts video views from web servers' logs.
package main

import (
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/command"
)

// heapShare leaves the rest of a container's memory to mapped files and the kernel.
const heapShare = 0.75

func main() {
	// Unless it is told of a container's limit, the heap grows to twice what is in use.
	_, _ = memlimit.Set(memlimit.WithRatio(heapShare)) // fails where there is none
	os.Exit(cli.Main(command.Root()))
}
