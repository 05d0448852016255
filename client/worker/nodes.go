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
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// callTimeout bounds one call to a node or to the broker.
	callTimeout     = 10 * time.Second
	firstRetryPause = 100 * time.Millisecond
	lastRetryPause  = 2 * time.Second
	// maxAnswerBytes has room for all the instructions that a task can hold.
	maxAnswerBytes = 2 << 20
	// answerPatience is how long the answer to a cancel, pause or resume is tried.
	answerPatience = time.Minute
)

// nodes makes a worker's HTTP calls.
type nodes struct {
	client    http.Client
	closeIdle func()
	log       *slog.Logger
	answers   chan pendingAnswer
	// bases are the URLs of a worker over HTTP, and turn picks the one in use.
	bases []string
	turn  atomic.Uint64
	// forbidden counts the reports that have got 403 since a call last succeeded.
	forbidden atomic.Int32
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

func newNodes(config Config, bases []string) *nodes {
	n := &nodes{log: config.Logger, closeIdle: func() {}, answers: make(chan pendingAnswer, maxUnread), bases: bases}
	if config.HTTPClient != nil {
		n.client = *config.HTTPClient
	} else {
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second}
		if len(bases) > 0 {
			transport.TLSClientConfig = config.TLS
		}
		n.client.Transport, n.closeIdle = transport, transport.CloseIdleConnections
	}
	// A redirect would turn the POST into a GET.
	n.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return n
}

func encode[T model.ClaimRequest | model.StartReport | model.ProgressReport | model.EndReport | controlAnswer](report T) []byte {
	encoded, _ := model.EncodeJSON(report) // what could fail in these was checked when it was set
	return encoded
}

// insist posts until a node takes or refuses it, or ctx ends.
func (n *nodes) insist(ctx context.Context, to string, body []byte, into any) error {
	for wait := firstRetryPause; ; wait = min(2*wait, lastRetryPause) {
		err := n.post(ctx, to, body, into)
		if err == nil || isRefusal(err) || !waits.Pause(ctx, wait) {
			return err
		}
		if wait == firstRetryPause {
			n.log.Warn("no node takes the worker's report, so it keeps trying", "error", err)
		}
	}
}

// post reads the answer if it is given a pointer to a place for it.
func (n *nodes) post(ctx context.Context, to string, body []byte, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := n.report(ctx, to, body)
	if err == nil && into != nil && json.Unmarshal(answer.body, into) != nil {
		return answer.notANodes()
	}
	return err
}

// reply is what a host has answered.
type reply struct {
	host   string
	status int
	body   []byte
}

func (r reply) notANodes() error {
	return refusal{fmt.Errorf("the answer of %s is not a node's", r.host)}
}

// exchange makes one POST. Its errors leave out the URL's path, which is a secret.
func (n *nodes) exchange(ctx context.Context, to, token string, body []byte) (answer reply, err error) {
	if _, err := model.ParseURL(to); err != nil {
		return answer, refusal{fmt.Errorf("the URL to report to %w", err)}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, model.Trim(to), bytes.NewReader(body))
	if err != nil {
		return answer, refusal{withoutURL(err)}
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := n.client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("calling %s: %w", request.URL.Host, withoutURL(err))
	}
	defer response.Body.Close()
	answer = reply{host: request.URL.Host, status: response.StatusCode}
	if answer.body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); answer.status/100 != 2 {
		err = failureOf(answer.host, answer.status, answer.body)
	}
	return answer, err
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
