package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const (
	childCommand = "child"
	workerRole   = "worker"
	workerCount  = 2
)

// addresses are what a sender or a worker is told. Its spool is in its working directory.
type addresses struct{ campaign, api, amqp string }

func (c *campaign) startChildren() error {
	for _, spec := range senderSpecs {
		c.senders = append(c.senders, c.child(spec.name, spec.name))
	}
	for i := range workerCount {
		c.workers = append(c.workers, c.child(workerRole, fmt.Sprint(workerRole, i+1)))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, child := range slices.Concat(c.senders, c.workers) {
		child.Command[0] = self
		if err := child.Start(); err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) child(role, name string) *testrig.Process {
	return &testrig.Process{
		Command: []string{os.Args[0], childCommand, role, c.serverURL, c.apiURL, c.amqpURL},
		Dir:     c.dir, LogFile: filepath.Join(c.dir, name+".log"),
	}
}

func (c *campaign) goSender() *testrig.Process { return c.senders[0] }

func runChild(ctx context.Context, args []string) error {
	if len(args) != 4 {
		return fmt.Errorf("%s takes a role and three URLs", childCommand)
	}
	role, at := args[0], addresses{campaign: args[1], api: args[2], amqp: args[3]}
	for _, spec := range senderSpecs {
		if spec.name == role {
			return runSender(ctx, spec, at)
		}
	}
	return runWorker(ctx, at)
}
