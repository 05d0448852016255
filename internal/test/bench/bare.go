package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// The yardsticks do the least that the job allows, and store nothing. They run in a
// process of their own, as a node does: this program, started with bareCommand.
const bareCommand = "bare"

// bareProcess prepares the yardstick. It relays if consume is set, and takes sends if listen is.
func (s *site) bareProcess(consume bool, listen string) (*testrig.Process, error) {
	self, err := os.Executable()
	p := &testrig.Process{
		Command: []string{self, bareCommand, "-amqp", s.amqpURL, "-qos", strconv.Itoa(s.qos), "-parallel", strconv.Itoa(s.parallel)},
		LogFile: filepath.Join(s.node.Dir, "bare.log"),
	}
	if consume {
		p.Command = append(p.Command, "-post", s.sink.url(0))
	}
	if listen != "" {
		p.Command = append(p.Command, "-listen", listen)
		p.Ready = func() error { return testrig.Listening(listen) }
	}
	return p, err
}

func runBare() error {
	flags := flag.NewFlagSet(bareCommand, flag.ExitOnError)
	broker := flags.String("amqp", "", "the broker's URL")
	post := flags.String("post", "", "relay the queue to this URL")
	listen := flags.String("listen", "", "take sends at this address")
	qos := flags.Int("qos", 0, "prefetch")
	parallel := flags.Int("parallel", 0, "requests at once")
	_ = flags.Parse(os.Args[2:]) // exits on an error

	failed := make(chan error)
	if *post != "" {
		go func() { failed <- relayBare(*broker, *post, *qos, *parallel) }()
	}
	if *listen != "" {
		go func() { failed <- serveBare(*broker, *listen) }()
	}
	return <-failed
}

// relayBare is the bare loop: consume, POST, and acknowledge in batches.
func relayBare(broker, url string, qos, parallel int) error {
	_, channel, err := openChannel(broker)
	if err != nil {
		return err
	}
	if err := channel.Qos(qos, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(queueName, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	client := pooledClient(parallel)
	acks := &batchedAcks{channel: channel, batch: uint64(max(1, qos/8)), done: map[uint64]bool{}}
	work := func() error {
		for d := range deliveries {
			if err := post(client, url, d.Body); err != nil {
				return err
			}
			if err := acks.add(d.DeliveryTag); err != nil {
				return err
			}
		}
		return amqp.ErrClosed
	}
	failed := make(chan error, parallel)
	for range parallel {
		go func() { failed <- work() }()
	}
	return <-failed
}

// batchedAcks acknowledges up to the first unfinished delivery, once that covers a batch.
type batchedAcks struct {
	channel *amqp.Channel
	batch   uint64

	mu              sync.Mutex
	done            map[uint64]bool
	finished, acked uint64
}

func (a *batchedAcks) add(tag uint64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.done[tag] = true
	for a.done[a.finished+1] {
		a.finished++
		delete(a.done, a.finished)
	}
	if a.finished-a.acked < a.batch {
		return nil
	}
	a.acked = a.finished
	return a.channel.Ack(a.acked, true)
}

// serveBare is the bare handler: publish the body, and answer once it is confirmed.
func serveBare(broker, listen string) error {
	_, channel, err := openChannel(broker)
	if err != nil {
		return err
	}
	if err := channel.Confirm(false); err != nil {
		return err
	}
	return http.ListenAndServe(listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, max(0, r.ContentLength))
		if _, err := io.ReadFull(r.Body, body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		confirm, err := channel.PublishWithDeferredConfirm(entryExchange, messageName, true, false,
			amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: contentType, Body: body})
		if err != nil || !confirm.Wait() {
			http.Error(w, "not confirmed", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}))
}

func pooledClient(connections int) *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true}}
}

// post sends JSON and reads the answer to its end, which keeps the connection.
func post(client *http.Client, url string, body []byte) error {
	resp, err := client.Post(url, contentType, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		detail, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("POST %s: %s: %s", url, resp.Status, detail)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
