// Viewtally counts video views from web servers' logs.
package main

import (
	"os"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/command"
)

func main() { os.Exit(cli.Main(command.Root())) }
