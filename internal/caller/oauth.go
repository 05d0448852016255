package caller

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// fetchPause spares the token server: it follows an early renewal that failed, and a new token that met a 401 too.
const fetchPause = time.Second

type token struct {
	value string
	// From renewAt the next one is fetched, while this one serves until usableUntil.
	renewAt, usableUntil time.Time
}

// newToken leaves the end of a life unused, for the request's way to the consumer.
func newToken(value string, now time.Time, life time.Duration) *token {
	end := now.Add(life)
	return &token{value: value, renewAt: end.Add(-min(life/2, 5*time.Minute)), usableUntil: end.Add(-min(life/4, 30*time.Second))}
}

// tokens has a source for each OAuth cell in use. Rows with the same cell share it.
type tokens struct {
	pool *pool
	// life ends the fetches.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	sources map[model.OAuth]*tokenSource
}

func newTokens(p *pool) *tokens {
	t := &tokens{pool: p, sources: map[model.OAuth]*tokenSource{}}
	t.life, t.end = context.WithCancel(context.Background())
	return t
}

func (t *tokens) source(oauth model.OAuth) (*tokenSource, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	source := t.sources[oauth]
	if source == nil {
		server, err := newTokenServer(oauth, t.pool)
		if err != nil {
			return nil, err
		}
		source = &tokenSource{fetch: func() (*token, error) { return server.fetch(t.life) }}
		t.sources[oauth] = source
	}
	source.askedAt = time.Now()
	return source, nil
}

// forgetUnused drops the sources whose last token must be over.
func (t *tokens) forgetUnused() {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.sources, func(_ model.OAuth, source *tokenSource) bool { return time.Since(source.askedAt) > maxTokenLife })
}

// roundTrip sends a request with a token, and after a 401 once more with a new one. It returns those it sent.
func (t *tokens) roundTrip(request *http.Request, oauth model.OAuth) (*http.Response, []*token, error) {
	source, err := t.source(oauth)
	if err != nil {
		return nil, nil, &stepError{stepToken, err}
	}
	response, used, err := t.send(request, source, nil)
	if err != nil || response.StatusCode != http.StatusUnauthorized || !source.mayReplace(used) {
		return response, []*token{used}, err
	}
	// Closing can wait for a stalled connection.
	go response.Body.Close()
	response, next, err := t.send(request, source, used)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		source.pauseReplacing()
	}
	return response, []*token{used, next}, err
}

// send leaves the request as it is, since an earlier copy may still be being written.
func (t *tokens) send(request *http.Request, source *tokenSource, refused *token) (*http.Response, *token, error) {
	used, err := source.get(request.Context(), refused)
	if err != nil {
		return nil, nil, &stepError{stepToken, err}
	}
	if request, err = rewound(request); err != nil {
		return nil, nil, err
	}
	request.Header = request.Header.Clone()
	request.Header.Set("Authorization", "Bearer "+used.value)
	response, err := t.pool.RoundTrip(request)
	return response, used, err
}

// tokenSource shares one token, and one fetch at a time.
type tokenSource struct {
	fetch func() (*token, error)
	// tokens.mu guards askedAt.
	askedAt time.Time

	mu                             sync.Mutex
	current                        *token
	fetching                       *fetching
	renewNoSooner, replaceNoSooner time.Time
}

// fetching has its outcome once done is closed.
type fetching struct {
	done  chan struct{}
	token *token
	err   error
}

// get returns a token other than the refused one. That one goes on serving the other
// requests until there is a new one, as it may be only this consumer that refuses it.
func (s *tokenSource) get(ctx context.Context, refused *token) (*token, error) {
	s.mu.Lock()
	now, current := time.Now(), s.current
	usable := current != nil && current != refused && now.Before(current.usableUntil)
	if s.fetching == nil && (!usable || !now.Before(current.renewAt) && !now.Before(s.renewNoSooner)) {
		s.fetching = &fetching{done: make(chan struct{})}
		go s.run(s.fetching)
	}
	f := s.fetching
	s.mu.Unlock()
	if usable {
		return current, nil
	}
	select {
	case <-f.done:
		return f.token, f.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *tokenSource) run(f *fetching) {
	defer close(f.done)
	f.token, f.err = s.fetch()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fetching = nil
	if f.err == nil {
		s.current = f.token
	} else {
		s.renewNoSooner = time.Now().Add(fetchPause)
	}
}

func (s *tokenSource) mayReplace(refused *token) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return refused != s.current || !time.Now().Before(s.replaceNoSooner)
}

func (s *tokenSource) pauseReplacing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaceNoSooner = time.Now().Add(fetchPause)
}
