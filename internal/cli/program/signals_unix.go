//go:build unix

package program

import (
	"os"
	"syscall"
)

// Each signal goes to the program's process group, so that it reaches what a script has started.

func setPaused(process *os.Process, paused bool) error {
	if paused {
		return syscall.Kill(-process.Pid, syscall.SIGSTOP)
	}
	return syscall.Kill(-process.Pid, syscall.SIGCONT)
}

func terminate(process *os.Process) error { return syscall.Kill(-process.Pid, syscall.SIGTERM) }

// killRest ends what the program has left running.
func killRest(process *os.Process) {
	_ = syscall.Kill(-process.Pid, syscall.SIGKILL) // usually there is nothing
}
