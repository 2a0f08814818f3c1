package cli

import (
	"os"
	"runtime/debug"
	"syscall"
)

// abortOnCrash makes a panic or a fatal error end the process with SIGABRT. Go
// would exit with 2, which a supervisor takes for wrong usage and does not restart.
func abortOnCrash() {
	if os.Getenv("GOTRACEBACK") == "crash" {
		return // someone wants the core file too
	}
	// A core file would hold keys and viewers' addresses.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // a limit can always be lowered
	debug.SetTraceback("crash")
}
