// Command orders shows both ends of a message: it serves a consumer, sends an order, and waits
// for the order to arrive. docs/client.md has the node's set-up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/receiver"
)

type order struct {
	Number int    `json:"number"`
	Item   string `json:"item"`
}

func main() {
	url := flag.String("url", "http://127.0.0.1:7480", "a node, or the broker")
	listen := flag.String("listen", "127.0.0.1:7490", "the consumer's address")
	spool := flag.String("spool", "jmsg-data/orders-spool", "the spool's folder")
	flag.Parse()
	config := client.Config{URLs: []string{*url}, Token: os.Getenv("JMSG_TOKEN"), FailedLogBaseDir: *spool}
	if err := run(config, *listen); err != nil {
		log.Fatal(err)
	}
}

func run(config client.Config, listen string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	arrived := make(chan string, 100)
	server, err := serve(listen, arrived)
	if err != nil {
		return err
	}
	defer func() { _ = server.Shutdown(ctx) }()

	c, err := client.New(config)
	if err != nil {
		return err
	}
	defer c.Close(ctx)
	receipt, err := c.SendJSON(ctx, "order.created", order{Number: 42, Item: "teapot"})
	if err != nil {
		return err
	}
	fmt.Printf("sent %s (spooled: %v)\n", receipt.ID, receipt.Spooled)
	for {
		select {
		case id := <-arrived:
			if id == receipt.ID {
				return nil
			}
		case <-ctx.Done():
			return errors.New("the order has not arrived within a minute")
		}
	}
}

func serve(address string, arrived chan<- string) (*http.Server, error) {
	handler, err := receiver.New(receiver.Options{}, receiver.JSON(func(_ context.Context, d receiver.Delivery, o order) error {
		fmt.Printf("received %s: order %d, a %q\n", d.ID, o.Number, o.Item)
		arrived <- d.ID
		return nil
	}))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // ends at Shutdown
	return server, nil
}
