package program

import "syscall"

// ownGroup keeps Ctrl-C from the program, which is to have its grace, and has it killed with the worker.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
