// Package demo runs a throwaway node with a sample message, two consumers and a worker, and tells what happens.
package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
	"github.com/jmsg-relay/jmsg/server"
)

const (
	messageName = "order.created"
	sampleBody  = `{"order": 42, "total": "19.90"}`
	// patience bounds each step, and the wait for both consumers.
	patience = 30 * time.Second
	clock    = "15:04:05.000"
)

// Options say how the demo runs.
type Options struct {
	// Settings are the node's, but for its folder. If the usual address is taken, a free port is used.
	Settings conf.Settings
	Version  string
	// Exit ends the demo once both consumers have the message, and the task is done.
	Exit      bool
	Out, Logs io.Writer
}

type demo struct {
	out       *log.Logger
	url       string
	consumers *consumers
	// delivered gets the message's ID for each delivery that succeeds, while it has room.
	delivered chan model.ID
}

// Run runs the demo until ctx ends.
func Run(ctx context.Context, options Options) error {
	if !model.IsLoopback(options.Settings.Listen) {
		return errors.New("the demo has no token, so it listens only on loopback, such as 127.0.0.1:7480; for another address use jmsg serve")
	}
	dir, err := os.MkdirTemp("", "jmsg-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{out: log.New(options.Out, "", 0), delivered: make(chan model.ID, 64)}
	if d.consumers, err = startConsumers(); err != nil {
		return err
	}
	defer d.consumers.close()
	options.Settings.DataDir = dir
	node, err := d.startNode(options)
	if err != nil {
		return err
	}
	d.url = node.URL()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- node.Wait(running) }()
	working, stopWork := context.WithCancel(ctx)
	worked := make(chan error, 1)
	go func() { worked <- d.work(working, warningsTo(options.Logs)) }()
	if err = d.show(ctx, options.Exit); ctx.Err() != nil {
		err = nil
	}
	stopWork()
	err = errors.Join(err, <-worked)
	stop()
	return errors.Join(<-stopped, err)
}

func warningsTo(logs io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(logs, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (d *demo) startNode(options Options) (*server.Node, error) {
	node := server.Options{
		Settings: options.Settings, Version: options.Version, OnAttempt: d.tell,
		Logger: warningsTo(options.Logs),
	}
	started, err := server.Start(node)
	if usual := conf.Defaults().Listen; errors.Is(err, server.ErrListen) && node.Settings.Listen == usual {
		d.out.Printf("%s is taken, so the demo uses a free port.", usual)
		node.Settings.Listen = "127.0.0.1:0"
		return server.Start(node)
	}
	return started, err
}

func (d *demo) show(ctx context.Context, exit bool) error {
	d.out.Printf("A node is serving at %s, from a temporary folder.\n\n", d.url)
	if err := d.configure(ctx); err != nil {
		return err
	}
	d.out.Printf("%s has two consumers:\n  billing   %s\n  shipping  %s, which fails each message once\n\n",
		messageName, d.consumers.url("billing"), d.consumers.url("shipping"))
	d.out.Printf("Sending %s", sampleBody)
	var sent model.SendResult
	if err := d.post(ctx, "/v1/send/"+messageName, []byte(sampleBody), &sent); err != nil {
		return err
	}
	if err := d.awaitBoth(ctx, sent.ID); err != nil {
		return err
	}
	if err := d.showTask(ctx); err != nil {
		return err
	}
	d.out.Printf("\nSend your own message, ask where the first one went, and submit a task to watch in the console:\n\n"+
		"  curl -H 'Content-Type: application/json' -d '{\"order\": 43}' %[1]s/v1/send/%[2]s\n  curl %[1]s/v1/messages/%[3]s\n"+
		"  curl -d '{\"mission\": \"%[4]s\"}' %[1]s/v1/tasks\n\n", d.url, messageName, sent.ID, mission)
	if exit {
		d.out.Print("Those work while the demo runs without --exit.")
		return nil
	}
	d.out.Printf("The console is at %s/. Ctrl-C stops the demo and removes its folder.\n\n", d.url)
	<-ctx.Done()
	return nil
}

func (d *demo) configure(ctx context.Context) error {
	body, err := json.Marshal(model.Configuration{
		Messages: []model.MessageEntry{{MessageName: messageName, ExchangeName: new("shop"), DelayTime: new(int64(1))}},
		Consumers: []model.ConsumerEntry{
			{MessageName: messageName, URL: d.consumers.url("billing")},
			{MessageName: messageName, URL: d.consumers.url("shipping")},
		},
	})
	if err != nil {
		return err
	}
	return d.post(ctx, "/v1/config/apply", body, new(json.RawMessage))
}

func (d *demo) post(ctx context.Context, path string, body []byte, answer any) error {
	return d.call(ctx, http.MethodPost, path, body, answer)
}

func (d *demo) call(ctx context.Context, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, d.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		var refusal model.Error
		return errors.Join(json.NewDecoder(response.Body).Decode(&refusal), fmt.Errorf("%s %s: %w", method, path, &refusal))
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

func (d *demo) awaitBoth(ctx context.Context, id model.ID) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for missing := 2; missing > 0; {
		select {
		case got := <-d.delivered:
			if got == id {
				missing--
			}
		case <-ctx.Done():
			return fmt.Errorf("%d of the consumers did not get the message within %v", missing, patience)
		}
	}
	return nil
}

// tell prints an attempt.
func (d *demo) tell(a relay.Attempted) {
	attempt, outcome := a.Delivery.Attempts[len(a.Delivery.Attempts)-1], string(a.Delivery.State)
	if a.Delivery.State == model.StateWaiting {
		outcome = fmt.Sprintf("failed, retry in %v", time.Until(a.Delivery.DueAt).Round(time.Second))
	}
	answer := fmt.Sprint(attempt.Status)
	if attempt.Status == 0 {
		answer = string(a.Failure)
	}
	d.out.Printf("  %s  %s  %-8s  attempt %d  %s  %s", attempt.At.Local().Format(clock), a.Message.ID,
		d.consumers.name(a.Delivery.URL), a.Delivery.Tries, answer, outcome)
	if a.Failure == "" {
		select {
		case d.delivered <- a.Message.ID:
		default:
		}
	}
}
