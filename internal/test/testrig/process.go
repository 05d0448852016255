package testrig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
)

// Process is a child process that can be ended and started again. Its output
// gathers in one file across restarts. Servers and nodes embed it.
type Process struct {
	// Command is the program and its arguments. A change applies to the next Start.
	Command []string
	// Env is the whole environment; nil is that of this process.
	Env []string
	// Dir is the working directory.
	Dir string
	// LogFile takes standard output and standard error.
	LogFile string
	// Ready, if set, returns nil once the process serves.
	Ready func() error

	mu      sync.Mutex
	current *run
}

// run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // valid once exited is closed
}

// Start launches the process and waits until it is ready.
func (p *Process) Start() error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.WaitReady()
}

// Launch starts the process and does not wait for it to be ready.
func (p *Process) Launch() error {
	if p.Running() {
		return fmt.Errorf("%s runs already", p.name())
	}
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = p.Env, p.Dir, log, log
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return err
	}
	r := &run{cmd: cmd, exited: make(chan struct{})}
	go func() {
		r.err = cmd.Wait()
		close(r.exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = r
	return nil
}

// WaitReady waits until Ready passes. It fails at once if the process ends.
func (p *Process) WaitReady() error {
	if p.Ready == nil {
		return nil
	}
	deadline := time.Now().Add(startTimeout)
	for {
		err := p.Ready()
		switch {
		case err == nil:
			return nil
		case !p.Running():
			return fmt.Errorf("%s ended before it was ready:\n%s", p.name(), p.LogTail())
		case time.Now().After(deadline):
			return fmt.Errorf("%s is not ready after %s: %w\n%s", p.name(), startTimeout, err, p.LogTail())
		}
		time.Sleep(pollInterval)
	}
}

// Running reports whether the process lives. A frozen one does.
func (p *Process) Running() bool {
	r := p.latest()
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// PID is the process ID of the latest start.
func (p *Process) PID() int { return p.latest().cmd.Process.Pid }

// Signal sends sig and does not wait.
func (p *Process) Signal(sig os.Signal) error {
	if !p.Running() {
		return fmt.Errorf("%s does not run", p.name())
	}
	return p.latest().cmd.Process.Signal(sig)
}

// Freeze sends SIGSTOP: connections stay open, and nothing answers on them.
func (p *Process) Freeze() error { return p.Signal(freezeSignal) }

// Thaw undoes Freeze.
func (p *Process) Thaw() error { return p.Signal(thawSignal) }

// Stop sends SIGTERM and waits. Any exit status but 0 is an error.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(stopTimeout)
}

// Wait waits for the process to end by itself, and kills it after limit. Any
// exit status but 0 is an error that wraps [exec.ExitError].
func (p *Process) Wait(limit time.Duration) error {
	r := p.latest()
	select {
	case <-r.exited:
	case <-time.After(limit):
		p.Kill()
		return fmt.Errorf("%s still ran after %s:\n%s", p.name(), limit, p.LogTail())
	}
	if r.err != nil {
		return fmt.Errorf("%s: %w\n%s", p.name(), r.err, p.LogTail())
	}
	return nil
}

// Kill is kill -9. It returns once the process is gone, and may be repeated.
func (p *Process) Kill() {
	if r := p.latest(); r != nil {
		_ = r.cmd.Process.Kill() // fails only if it has ended already
		<-r.exited
	}
}

// Restart is Stop, then Start.
func (p *Process) Restart() error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.Start()
}

// Log is everything that the process has printed, in all its lives.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err.Error()
	}
	return string(text)
}

// LogTail is the end of Log, short enough for an error message.
func (p *Process) LogTail() string {
	text := p.Log()
	return text[max(0, len(text)-4096):]
}

func (p *Process) latest() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *Process) name() string { return filepath.Base(p.Command[0]) }

// output runs a command to its end. An error holds what it printed.
func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return string(text), fmt.Errorf("%s: %w\n%s", cmd, err, text)
	}
	return string(text), nil
}
