package server

import (
	"cmp"
	"context"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/tasks"
)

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
		Store: n.store.Tasks, Broker: broker, Pool: pool, PublicURL: cmp.Or(s.PublicURL, n.url), CallbackHosts: s.CallbackHosts, Logger: n.log,
	})
	return nil
}
