package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jmsg-relay/jmsg/client"
)

// The broker is away in this example, so the message waits in the spool, and is still there after a restart.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "spool")
	defer os.RemoveAll(dir)
	config := client.Config{URLs: []string{nowhere()}, FailedLogBaseDir: dir}

	c, err := client.New(config)
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.SendJSON(ctx, "order.created", map[string]int{"number": 42})
	fmt.Println("spooled:", receipt.Spooled, err)
	_ = c.Close(ctx)

	if c, err = client.New(config); err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)
	fmt.Println("waiting:", c.Stats().Spool.Messages)
	// Output:
	// spooled: true <nil>
	// waiting: 1
}

func ExampleClient_SendBatch() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "spool")
	defer os.RemoveAll(dir)
	c, err := client.New(client.Config{URLs: []string{nowhere()}, FailedLogBaseDir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)

	results, _ := c.SendBatch(ctx, []client.Message{
		{Name: "order.paid", IdempotencyKey: "payment-7", OrderKey: "order-42"},
		{Name: "order.paid", IdempotencyKey: "payment-7", OrderKey: "order-42"},
		{Name: "order.scanned", Body: make([]byte, 100_000)},
	})
	fmt.Println("same ID:", results[0].ID == results[1].ID)
	fmt.Println(errors.Is(results[2].Err, client.ErrTooLarge), results[2].Err)
	// Output:
	// same ID: true
	// true the body has 100000 bytes, and the limit is 65536
}
