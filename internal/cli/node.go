package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	defaultURL = "http://127.0.0.1:7480"
	// A replay or a cancel may work through millions of rows, and gets bulkTimeout.
	requestTimeout = time.Minute
	bulkTimeout    = time.Hour
	maxAnswerBytes = 64 << 20
)

// node is the other end.
type node struct {
	// url has no slash at its end, and shownURL no password.
	url, shownURL string
	token         string
	client        *http.Client
}

func connect(flags *pflag.FlagSet) (*node, error) {
	setting := func(name string) string {
		given, _ := flags.GetString(name) // every command has the flag
		return cmp.Or(model.Trim(given), model.Trim(os.Getenv("JMSG_"+strings.ToUpper(name))))
	}
	address := cmp.Or(setting("url"), defaultURL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := model.ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("--url %w", err)
	}
	if parsed.RawQuery != "" {
		return nil, errors.New("--url must have no query")
	}
	parsed.Fragment = "" // as in an address copied from the console
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if transport.TLSClientConfig, err = trusting(setting("ca")); err != nil {
		return nil, fmt.Errorf("reading --ca: %w", err)
	}
	return &node{
		url: strings.TrimRight(parsed.String(), "/"), shownURL: parsed.Redacted(), token: setting("token"),
		// Following a redirect would turn a POST into a GET.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

func trusting(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(content) {
		err = fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return &tls.Config{RootCAs: pool}, err
}

// request is one call of a route. The path is escaped, and may have a query.
type request struct {
	method, path string
	header       http.Header
	body         []byte
	timeout      time.Duration
}

// maxRateWait bounds how long one request waits for its token's rate limit.
const maxRateWait = 30 * time.Minute

// overLimit is a refusal for the token's rate limit, after which nothing was taken.
type overLimit struct {
	error
	wait time.Duration
}

func (e overLimit) Unwrap() error { return e.error }

// do returns the body of a 2xx answer. A node's refusal is a *model.Error.
func (n *node) do(ctx context.Context, r request) ([]byte, error) {
	for giveUp := time.Now().Add(maxRateWait); ; {
		body, err := n.doOnce(ctx, r)
		over, limited := errors.AsType[overLimit](err)
		if !limited || time.Until(giveUp) < over.wait || !waits.Pause(ctx, over.wait) {
			return body, err
		}
	}
}

func (n *node) doOnce(ctx context.Context, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.timeout, requestTimeout))
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, n.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, n.unreached(ctx, err)
	}
	if r.header != nil {
		outgoing.Header = r.header
	}
	if n.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+n.token)
	}
	response, err := n.client.Do(outgoing)
	if err != nil {
		return nil, n.unreached(ctx, err)
	}
	defer response.Body.Close()
	body, err := readAtMost(response.Body, maxAnswerBytes)
	if err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", n.shownURL, err)
	}
	if response.StatusCode/100 != 2 {
		err := n.refusal(response.Status, body)
		if seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); seconds > 0 && model.CodeOf(err) == model.CodeRateLimited {
			err = overLimit{err, time.Duration(seconds) * time.Second}
		}
		return nil, err
	}
	return body, nil
}

func (n *node) unreached(ctx context.Context, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("%w before %s answered; it may still have acted", errInterrupted, n.shownURL)
	}
	return fmt.Errorf("no answer from %s: %w; check that a node runs there, or set --url", n.shownURL, err)
}

func (n *node) refusal(status string, body []byte) error {
	var refusal model.Error
	if json.Unmarshal(body, &refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("%s answered %s, and not as a jmsg node does: %.200q", n.shownURL, status, bytes.TrimSpace(body))
	}
	if refusal.Code == model.CodeUnauthorized && n.token == "" {
		refusal.Detail = "this node needs a token: set --token or JMSG_TOKEN"
	}
	return fmt.Errorf("%w (%s)", &refusal, refusal.Code)
}

// call makes a request, and reads its JSON answer.
func call[T any](s *session, r request) (result T, err error) {
	body, err := s.node.do(s.ctx, r)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return result, fmt.Errorf("%s did not answer as a jmsg node does: %w", s.node.shownURL, err)
	}
	return result, nil
}

func get[T any](s *session, path string) (T, error) {
	return call[T](s, request{method: http.MethodGet, path: path})
}

// submit is call with a JSON body.
func submit[T, Body any](s *session, r request, body Body) (result T, err error) {
	if r.body, err = encodeJSON(body, ""); err != nil {
		return result, err
	}
	r.header = http.Header{"Content-Type": {jsonType}}
	return call[T](s, r)
}

func post(path string) request { return request{method: http.MethodPost, path: path} }

// list follows a list's cursors until it has limit items. The page's Next says whether there are more.
func list[T any](s *session, path string, filters url.Values, limit int) (model.Page[T], error) {
	all := model.Page[T]{Items: []T{}}
	for len(all.Items) < limit {
		page, err := get[model.Page[T]](s, pagePath(path, filters, limit-len(all.Items), all.Next))
		if err != nil {
			return all, err
		}
		if all.Items, all.Next = append(all.Items, page.Items...), page.Next; all.Next == "" {
			break
		}
	}
	return all, nil
}

func pagePath(path string, filters url.Values, limit int, cursor string) string {
	query := url.Values{"limit": {strconv.Itoa(min(limit, model.MaxPageSize))}}
	for name := range filters {
		if value := filters.Get(name); value != "" {
			query.Set(name, value)
		}
	}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	return path + "?" + query.Encode()
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("it has more than the limit of %d MiB", limit>>20)
	}
	return content, err
}
