package outbox_test

import (
	"context"
	"database/sql"
	"log"
	"os"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/outbox"
)

// This example needs a database and a broker, so go test only compiles it.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	db, err := sql.Open("mysql", os.Getenv("SHOP_DSN"))
	must(err)
	c, err := client.New(client.Config{URLs: []string{os.Getenv("JMSG_AMQP_URL")}})
	must(err)
	box, err := outbox.New(outbox.Options{})
	must(err)
	must(box.CreateTable(ctx, db))

	tx, err := db.BeginTx(ctx, nil)
	must(err)
	_, err = tx.ExecContext(ctx, "UPDATE orders SET paid = 1 WHERE id = 42")
	must(err)
	_, err = box.Write(ctx, tx, client.Message{Name: "order.paid", Body: []byte(`{"id": 42}`)})
	must(err)
	must(tx.Commit())

	box.Forward(ctx, db, c) // a service runs this in a goroutine, for as long as it lives
}
