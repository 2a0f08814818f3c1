package rig

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// A Process is a program that can be stopped and started again.
type Process struct {
	Program string
	Args    []string
	Env     []string // besides this process's own
	Output  string   // the file that takes all it prints

	command *exec.Cmd
	exited  chan struct{}
}

// Start runs the program, which must not be running.
func (p *Process) Start() error {
	output, err := os.OpenFile(p.Output, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	command, exited := exec.Command(p.Program, p.Args...), make(chan struct{})
	command.Stdout, command.Stderr, command.Env = output, output, append(os.Environ(), p.Env...)
	if err := command.Start(); err != nil {
		return err
	}
	p.command, p.exited = command, exited
	go func() {
		_ = command.Wait() // Stop looks at the exit code
		close(exited)
	}()
	return nil
}

// PID returns the id of the process last started.
func (p *Process) PID() int { return p.command.Process.Pid }

// Exited reports whether the program is not running.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return p.command == nil
	}
}

// Signal sends a signal, if the program is running.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.Exited() {
		_ = p.command.Process.Signal(signal) // fails only if it has just exited
	}
}

// Kill ends the program with SIGKILL, and waits for that.
func (p *Process) Kill() {
	if p.Signal(syscall.SIGKILL); p.command != nil {
		<-p.exited
	}
}

// Stop ends the program with SIGTERM, and returns how it exited.
func (p *Process) Stop() (*os.ProcessState, error) {
	p.Signal(syscall.SIGTERM)
	<-p.exited
	if state := p.command.ProcessState; !state.Success() {
		return state, fmt.Errorf("%s: %v: %s", p.Program, state, p.Log())
	}
	return p.command.ProcessState, nil
}

// Log returns the end of what the program has printed.
func (p *Process) Log() string {
	output, _ := os.ReadFile(p.Output)
	return string(output[max(len(output)-4096, 0):])
}
