package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// mood is how a consumer misbehaves. It calls take if it goes so far as to say 200.
type mood func(w http.ResponseWriter, r *http.Request, take func())

// consumers is every consumer, each at its own path. It enters their receipts in the ledger.
type consumers struct {
	ledger *ledger
	mood   atomic.Pointer[mood]
	// upset counts the requests that met a mood, and over those of them that have ended.
	upset, over atomic.Int64
}

const (
	// One message in oneIn fails in its batch at the first attempt, or dies at the holding consumer.
	oneIn      = 10
	statusDead = http.StatusUnprocessableEntity
)

func (c *consumers) takeBatch(w http.ResponseWriter, body []byte) {
	var batch struct {
		Messages []struct {
			ID      model.ID
			Attempt int
			Body    json.RawMessage
			Packed  []byte `json:"bodyBase64"`
		}
	}
	if err := json.Unmarshal(body, &batch); err != nil || len(batch.Messages) == 0 || len(batch.Messages) > batchSize {
		c.ledger.flaw("%s got the batch %.300q", consumerBatched, body)
		return
	}
	failed := []model.ID{}
	for _, m := range batch.Messages {
		switch n, intact := numberOf(append(m.Packed, m.Body...)); {
		case !intact:
			c.ledger.flaw("%s got the body %.300q", consumerBatched, append(m.Packed, m.Body...))
		case n%oneIn == 0 && m.Attempt == 1:
			failed = append(failed, m.ID)
		default:
			c.ledger.receive(n, consumerBatched, m.ID)
		}
	}
	_ = json.NewEncoder(w).Encode(struct { // fails if the node was killed
		Failed []model.ID `json:"failed"`
	}{failed})
}

func (c *consumers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	consumer := r.PathValue("consumer")
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the node was killed in mid-request
	}
	if consumer == consumerBatched {
		c.takeBatch(w, body)
		return
	}
	n, intact := numberOf(body)
	if consumer == consumerSubmitter {
		n, intact = succeededTask(body)
	}
	if !intact {
		c.ledger.flaw("%s got the body %.300q", consumer, body)
		return
	}
	id, _ := model.ParseID(r.Header.Get(model.HeaderID)) // the ledger minds a missing one
	take := func() { c.ledger.receive(n, consumer, id) }

	switch misbehave := c.mood.Load(); {
	case consumer == consumerPicky && r.Header.Get(model.HeaderAttempt) == "1":
		w.WriteHeader(http.StatusInternalServerError)
	case consumer == consumerHolding && n%oneIn == 0 && r.Header.Get(model.HeaderReplay) == "":
		w.WriteHeader(statusDead)
	case misbehave != nil && (consumer == consumerMoody || consumer == consumerOrdered):
		c.upset.Add(1)
		defer c.over.Add(1)
		(*misbehave)(w, r, take)
	default:
		take()
	}
}

func succeededTask(callback []byte) (int, bool) {
	var task struct{ MissionID, State string }
	if json.Unmarshal(callback, &task) != nil {
		return 0, false
	}
	n, err := strconv.Atoi(task.MissionID)
	return n, err == nil && task.State == "succeeded"
}

func hang(_ http.ResponseWriter, r *http.Request, _ func()) { <-r.Context().Done() }

func reset(w http.ResponseWriter, _ *http.Request, _ func()) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

func drip(w http.ResponseWriter, r *http.Request, take func()) {
	take()
	for r.Context().Err() == nil {
		_, _ = w.Write([]byte("."))
		_ = http.NewResponseController(w).Flush()
		time.Sleep(200 * time.Millisecond)
	}
}

func flood(w http.ResponseWriter, _ *http.Request, take func()) {
	take()
	for chunk := bytes.Repeat([]byte("."), 16<<10); ; {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// dawdle outlasts the fast path, and not the timeout.
func dawdle(_ http.ResponseWriter, _ *http.Request, take func()) {
	take()
	time.Sleep(1500 * time.Millisecond)
}
