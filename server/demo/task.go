package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	mission = "invoice"
	// The first task is quick. One that a visitor submits lasts long enough to be paused.
	sampleTask   = `{"mission": "invoice", "stateParam": {"pages": 2}}`
	defaultPages = 100
	pageTime     = 200 * time.Millisecond
)

// work runs a worker over HTTP until ctx ends.
func (d *demo) work(ctx context.Context, log *slog.Logger) error {
	return worker.Run(ctx, worker.Config{URLs: []string{d.url}, Handlers: map[string]worker.Handler{mission: d.printInvoice}, Grace: -1, Logger: log})
}

func (d *demo) printInvoice(ctx context.Context, task *worker.Task) error {
	param := struct{ Pages int }{defaultPages}
	if err := json.Unmarshal(task.Param, &param); err != nil {
		return fmt.Errorf(`the stateParam must look like {"pages": 10}: %w`, err)
	}
	d.out.Printf("  %s  %s  %-8s  started", time.Now().Format(clock), task.ID, mission)
	for page := 1; page <= param.Pages; page++ {
		waits.Pause(ctx, pageTime)
		if err := task.WaitWhilePaused(ctx); err != nil {
			return err
		}
		_ = task.Progress(ctx, 100*float64(page)/float64(param.Pages), fmt.Sprintf("page %d of %d", page, param.Pages)) // the work goes on without
	}
	return task.SetResult("invoice.pdf")
}

// showTask submits a task, and waits for its end.
func (d *demo) showTask(ctx context.Context) error {
	d.out.Printf("\nBoth have it. Long work is a task, which a worker claims. Submitting %s", sampleTask)
	var task model.Task
	err := d.post(ctx, "/v1/tasks", []byte(sampleTask), &task)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err == nil && !task.State.Finished() {
		waits.Pause(ctx, pageTime/2)
		err = d.call(ctx, http.MethodGet, "/v1/tasks/"+task.MissionID, nil, &task)
	}
	if err == nil {
		d.out.Printf("  %s  %s  %-8s  %s  %s", task.FinishedAt.Local().Format(clock), task.MissionID, mission, task.State, task.Result)
	}
	return err
}
