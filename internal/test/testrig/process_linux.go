package testrig

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// childAttributes keeps Ctrl-C from a child, whose owner ends it, and has the
// kernel kill the child should its owner crash.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// endListening acts on the socket, and so on a child's copy too.
func endListening(socket uintptr) { _ = syscall.Shutdown(int(socket), syscall.SHUT_RD) }
