package server

import (
	"context"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/tasks"
)

// openTasks gives the tasks a pool on RabbitMQ, which dials only once there is a task.
func (n *Node) openTasks() (err error) {
	s := n.settings
	options := tasks.Options{Store: n.store.Tasks, PublicURL: s.PublicURL, OwnURL: n.url, CallbackHosts: s.CallbackHosts, Logger: n.log}
	if options.Broker, _ = n.broker.(*rabbit.Broker); options.Broker != nil {
		options.Pool, err = publish.NewPool(publish.Options{
			DialOptions: publish.DialOptions{URLs: s.AMQPURLs, Name: "jmsg " + s.Node + " tasks", Heartbeat: s.Heartbeat, SendTimeout: s.SendTimeout},
			MaxPoolSize: 1, ReceiveTimeout: s.ReceiveTimeout,
		})
		if err != nil {
			return err
		}
		n.onClose(func(ctx context.Context) error {
			options.Pool.Close(ctx)
			return nil
		})
	}
	n.tasks = tasks.New(options)
	n.http.RegisterOnShutdown(n.tasks.StopWaiting)
	return nil
}

// endSilentHolds waits while the database takes no writes, since no worker can renew its hold then.
func (n *Node) endSilentHolds(ctx context.Context) error {
	if !n.database.writable() {
		return nil
	}
	return n.tasks.EndSilentHolds(ctx)
}
