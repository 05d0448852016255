package server

import (
	"cmp"
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/tasks"
)

// taskSweepEvery bounds how long the loss of a worker goes unnoticed, where no other worker gets its task at once.
const taskSweepEvery = 4 * time.Second

// openTasks leaves n.tasks nil on the embedded broker. Its pool dials only once there is a task.
func (n *Node) openTasks() error {
	broker, ok := n.broker.(*rabbit.Broker)
	if !ok {
		return nil
	}
	s := n.settings
	pool, err := publish.NewPool(publish.Options{
		DialOptions: publish.DialOptions{URLs: s.AMQPURLs, Name: "jmsg " + s.Node + " tasks", Heartbeat: s.Heartbeat, SendTimeout: s.SendTimeout},
		MaxPoolSize: 1, ReceiveTimeout: s.ReceiveTimeout,
	})
	if err != nil {
		return err
	}
	n.onClose(func(ctx context.Context) error {
		pool.Close(ctx)
		return nil
	})
	n.tasks = tasks.New(tasks.Options{
		Store: n.store, Broker: broker, Pool: pool, PublicURL: cmp.Or(s.PublicURL, n.url), CallbackHosts: s.CallbackHosts, Logger: n.log,
	})
	return nil
}

func (n *Node) scheduleTasks() {
	if n.tasks == nil {
		return
	}
	s := n.settings
	n.everyWithStore(time.Second, newWatch(n.log, "publishing tasks"), n.tasks.PublishDue)
	n.everyWithStore(taskSweepEvery, newWatch(n.log, "looking after the tasks"), n.tasks.Sweep)
	n.everyWithStore(min(s.Retention/4, s.DeadRetention/4, time.Minute), newWatch(n.log, "pruning the tasks"), func(ctx context.Context) error {
		now := n.store.Now()
		return n.store.PruneTasks(ctx, now.Add(-s.Retention), now.Add(-s.DeadRetention))
	})
}
