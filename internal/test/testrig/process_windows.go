package testrig

import "syscall"

// Windows cannot freeze a process: sending these fails with "not supported".
const freezeSignal, thawSignal = syscall.Signal(19), syscall.Signal(18)

func childAttributes() *syscall.SysProcAttr { return nil }

func endListening(uintptr) {}
