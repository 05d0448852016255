//go:build unix && !linux

package program

import "syscall"

// ownGroup keeps Ctrl-C from the program, which is to have its grace.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
