//go:build unix && !linux

package testrig

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// childAttributes leaves a child in its owner's process group, so that Ctrl-C ends both.
func childAttributes() *syscall.SysProcAttr { return nil }

func endListening(uintptr) {}
