// Package program does a task by running a program, for jmsg work.
package program

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// stopPatience is how long a program has to end, once it is told to.
	stopPatience = 10 * time.Second
	// reportEvery keeps a program that prints its progress for each frame from flooding the nodes.
	reportEvery = 500 * time.Millisecond
)

// Program is a command line, and where to tell of its runs.
type Program struct {
	Command []string
	// Stderr gets the program's own, but for the lines of progress.
	Stderr io.Writer
	Logger *slog.Logger
}

// Run is a worker.Handler.
func (p Program) Run(ctx context.Context, task *worker.Task) error {
	log := p.Logger.With("mission", task.Mission, "missionID", task.ID, "attempt", task.Attempt)
	if err := task.WaitWhilePaused(ctx); err != nil {
		return err
	}
	log.Info("the task starts")
	err := p.run(ctx, task, log)
	switch {
	case ctx.Err() != nil && err != nil:
		log.Info("the task was stopped", "cause", context.Cause(ctx))
	case err != nil:
		log.Warn("the task failed", "error", err)
	default:
		log.Info("the task succeeded")
	}
	return err
}

func (p Program) run(ctx context.Context, task *worker.Task, log *slog.Logger) error {
	instructions, err := os.CreateTemp("", "jmsg-instructions-")
	if err != nil {
		return err
	}
	defer os.Remove(instructions.Name())
	defer instructions.Close()

	stdout, stderr := &tail{limit: model.MaxTaskJSONBytes}, newDiagnostics(p.Stderr)
	command := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	command.Env = append(os.Environ(), "JMSG_MISSION="+task.Mission, "JMSG_MISSION_ID="+task.ID,
		"JMSG_ATTEMPT="+strconv.Itoa(task.Attempt), "JMSG_INSTRUCTIONS="+instructions.Name())
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(slices.Concat(task.Param, []byte("\n"))), stdout, stderr
	command.SysProcAttr, command.WaitDelay = ownGroup(), stopPatience
	command.Cancel = func() error { return terminate(command.Process) }

	// Linux kills the program when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := command.Start(); err != nil {
		return err
	}
	var watchers sync.WaitGroup
	watching, done := context.WithCancel(ctx)
	watchers.Go(func() { steer(watching, task, command.Process, instructions, log) })
	watchers.Go(func() { reportProgress(watching, task, stderr.progress) })
	err = command.Wait()
	killRest(command.Process)
	stderr.flush()
	done()
	watchers.Wait()

	switch {
	case errors.Is(err, exec.ErrWaitDelay): // it has succeeded, and what it left behind kept its output open
	case err != nil && stderr.lastWords() != "":
		return fmt.Errorf("%w: %s", err, stderr.lastWords())
	case err != nil:
		return err
	}
	if result := stdout.result(); result != nil {
		return task.SetResult(result)
	}
	return nil
}

// steer pauses and resumes the program, and adds a line to its file for each other instruction.
func steer(ctx context.Context, task *worker.Task, process *os.Process, instructions io.Writer, log *slog.Logger) {
	type line struct {
		Instruction string          `json:"instruction"`
		Param       json.RawMessage `json:"param"`
	}
	for {
		var err error
		select {
		case <-task.PauseChanged():
			err = setPaused(process, task.Paused())
		case instruction := <-task.Instructions():
			err = json.NewEncoder(instructions).Encode(line{instruction.Name, instruction.Param})
		case <-ctx.Done():
			_ = setPaused(process, false) // so that it can act on the signal to end; it may be gone
			return
		}
		if err != nil {
			log.Warn("an instruction did not reach the program", "error", err)
		}
	}
}

// reportProgress returns once it has sent the last that was printed.
func reportProgress(ctx context.Context, task *worker.Task, progress <-chan model.TaskProgress) {
	for ctx.Err() == nil || len(progress) > 0 {
		select {
		case latest := <-progress:
			_ = task.Progress(context.WithoutCancel(ctx), latest.Percent, latest.Note) // the worker logs that it reaches no node
			waits.Pause(ctx, reportEvery)
		case <-ctx.Done():
		}
	}
}
