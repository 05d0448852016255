package program

import (
	"errors"
	"os"
	"syscall"
)

// ownGroup keeps Ctrl-C from the program, which is to have its grace.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func setPaused(*os.Process, bool) error { return errors.New("a program cannot be paused on Windows") }

func terminate(process *os.Process) error { return process.Kill() }

func killRest(*os.Process) {}
