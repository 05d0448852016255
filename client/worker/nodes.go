package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// callTimeout bounds one call to a node or to the broker.
	callTimeout     = 10 * time.Second
	firstRetryPause = 100 * time.Millisecond
	lastRetryPause  = 2 * time.Second
	maxAnswerBytes  = 64 << 10
	// answerPatience is how long the answer to a cancel, pause or resume is tried.
	answerPatience = time.Minute
)

// nodes makes a worker's HTTP calls.
type nodes struct {
	client    http.Client
	closeIdle func()
	log       *slog.Logger
	answers   chan pendingAnswer
}

type pendingAnswer struct {
	url  string
	body []byte
}

// refusal is an answer that asking again would not change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

func newNodes(client *http.Client, log *slog.Logger) *nodes {
	n := &nodes{log: log, closeIdle: func() {}, answers: make(chan pendingAnswer, maxUnread)}
	if client != nil {
		n.client = *client
	} else {
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second}
		n.client.Transport, n.closeIdle = transport, transport.CloseIdleConnections
	}
	// A redirect would turn the POST into a GET.
	n.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return n
}

func encode[T model.StartReport | model.ProgressReport | model.EndReport | controlAnswer](report T) []byte {
	encoded, _ := model.EncodeJSON(report) // what could fail in these was checked when it was set
	return encoded
}

// insist posts until a node takes or refuses it, or ctx ends.
func (n *nodes) insist(ctx context.Context, to string, body []byte, answer *model.StartAnswer) error {
	for wait := firstRetryPause; ; wait = min(2*wait, lastRetryPause) {
		err := n.post(ctx, to, body, answer)
		if err == nil || isRefusal(err) || !waits.Pause(ctx, wait) {
			return err
		}
		if wait == firstRetryPause {
			n.log.Warn("no node takes the worker's report, so it keeps trying", "error", err)
		}
	}
}

// post reads the answer if it is given a place for it. Its errors leave out the URL's path, which is a secret.
func (n *nodes) post(ctx context.Context, to string, body []byte, answer *model.StartAnswer) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := model.ParseURL(to); err != nil {
		return refusal{fmt.Errorf("the URL to report to %w", err)}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, model.Trim(to), bytes.NewReader(body))
	if err != nil {
		return refusal{withoutURL(err)}
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if err != nil {
		return fmt.Errorf("reporting to %s: %w", request.URL.Host, withoutURL(err))
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case response.StatusCode/100 != 2:
		return failureOf(request.URL.Host, response.StatusCode, content)
	case err != nil || answer == nil:
		return err
	case json.Unmarshal(content, answer) != nil:
		return refusal{fmt.Errorf("the answer of %s is not a node's", request.URL.Host)}
	}
	return nil
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

func failureOf(host string, status int, content []byte) error {
	problem := &model.Error{Detail: http.StatusText(status)}
	_ = json.Unmarshal(content, problem) // a proxy's page leaves the status to speak
	err := fmt.Errorf("%s answers %d: %w", host, status, problem)
	if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return err
	}
	return refusal{err}
}

// answerLater keeps a slow node from holding up the next instruction.
func (n *nodes) answerLater(to string, body []byte) {
	select {
	case n.answers <- pendingAnswer{to, body}:
	default:
		n.log.Warn("the answer to an instruction is dropped, because too many wait for a node")
	}
}

func (n *nodes) sendAnswers(ctx context.Context) {
	for answer := range n.answers {
		ctx, cancel := context.WithTimeout(ctx, answerPatience)
		if err := n.insist(ctx, answer.url, answer.body, nil); err != nil {
			n.log.Warn("the answer to an instruction was not taken", "error", err)
		}
		cancel()
	}
}
