package demo

import (
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// consumers are the two sample services, on one loopback port.
type consumers struct {
	base    string
	server  *http.Server
	serving sync.WaitGroup
}

func startConsumers() (*consumers, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /billing", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /shipping", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(model.HeaderAttempt) == "1" {
			http.Error(w, "the label printer is out of paper", http.StatusInternalServerError)
		}
	})
	c := &consumers{base: "http://" + listener.Addr().String() + "/", server: &http.Server{Handler: mux, ReadTimeout: time.Minute}}
	c.serving.Go(func() { _ = c.server.Serve(listener) }) // a failure shows in the attempts
	return c, nil
}

func (c *consumers) url(name string) string { return c.base + name }

// name returns a sample consumer's name, and any other's URL.
func (c *consumers) name(url string) string { return strings.TrimPrefix(url, c.base) }

func (c *consumers) close() {
	_ = c.server.Close()
	c.serving.Wait()
}
