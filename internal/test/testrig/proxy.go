package testrig

import (
	"bytes"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Proxy passes TCP connections on to a server, and spoils them on request.
// [Proxy.Heal] ends every fault.
type Proxy struct {
	// Addr is the host and port to dial in place of the server's.
	Addr string

	workers sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond // faults changed, or a link closed
	listener net.Listener
	target   string
	links    map[*link]struct{}
	accepted int
	faults   faults
}

type faults struct {
	stallRequests, stallAnswers bool
	delay                       time.Duration
	loseAnswerTo                []byte
	answerLost                  chan struct{}
}

// link is one client's connection and its twin to the server.
type link struct {
	client, server net.Conn
	closed         bool
	answerLost     chan struct{} // set once the server's next bytes are to be lost
}

// StartProxy listens on loopback in front of target, a host and port. Close it when done.
func StartProxy(target string) (*Proxy, error) {
	p := &Proxy{Addr: FreeAddr(), target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	return p, p.Heal()
}

// NewProxy is [StartProxy] for a test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := StartProxy(target)
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// ProxyURL starts a proxy for an AMQP or HTTP URL, and returns the URL through it.
func ProxyURL(t testing.TB, direct string) (*Proxy, string) {
	t.Helper()
	parsed, err := url.Parse(direct)
	must(t, err)
	p := NewProxy(t, parsed.Host)
	return p, p.Through(direct)
}

// ProxyDSN starts a proxy for a MySQL DSN, and returns the DSN through it.
func ProxyDSN(t testing.TB, direct string) (*Proxy, string) {
	t.Helper()
	parsed, err := mysql.ParseDSN(direct)
	must(t, err)
	p := NewProxy(t, parsed.Addr)
	return p, p.Through(direct)
}

// Through rewrites a URL or DSN of the server to go through the proxy.
func (p *Proxy) Through(direct string) string {
	return strings.Replace(direct, p.currentTarget(), p.Addr, 1)
}

// MoveTo sends new connections to another target and leaves the open ones, as when a name gets a new address.
func (p *Proxy) MoveTo(target string) { p.change(func() { p.target = target }) }

func (p *Proxy) currentTarget() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.target
}

// Cut closes every connection. New ones are accepted.
func (p *Proxy) Cut() { p.change(p.cutAll) }

// Refuse closes every connection and stops listening, like a server that is down.
func (p *Proxy) Refuse() {
	p.change(func() {
		if p.listener != nil {
			_ = release(p.listener)
			p.listener = nil
		}
		p.cutAll()
	})
}

// Stall passes nothing on in either direction, also on new connections, and closes nothing.
func (p *Proxy) Stall() {
	p.change(func() { p.faults.stallRequests, p.faults.stallAnswers = true, true })
}

// StallAnswers lets the server hear its clients, and holds back what it says.
func (p *Proxy) StallAnswers() { p.change(func() { p.faults.stallAnswers = true }) }

// StallRequests lets clients hear the server, and holds back what they say.
func (p *Proxy) StallRequests() { p.change(func() { p.faults.stallRequests = true }) }

// Slow holds each piece of data for delay, in either direction.
func (p *Proxy) Slow(delay time.Duration) { p.change(func() { p.faults.delay = delay }) }

// LoseAnswerTo lets the next request that contains text, such as "COMMIT", reach the
// server, and cuts its connection in place of the answer. The channel is closed then.
func (p *Proxy) LoseAnswerTo(text string) <-chan struct{} {
	lost := make(chan struct{})
	p.change(func() { p.faults.loseAnswerTo, p.faults.answerLost = []byte(text), lost })
	return lost
}

// Heal ends every fault. What was stalled flows on.
func (p *Proxy) Heal() (err error) {
	p.change(func() {
		p.faults = faults{}
		if p.listener != nil {
			return
		}
		if p.listener, err = net.Listen("tcp", p.Addr); err == nil {
			listener := p.listener
			p.workers.Go(func() { p.accept(listener) })
		}
	})
	return err
}

// Open is the number of connections that are open now.
func (p *Proxy) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// Accepted is the number of connections that were ever passed on.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

// Close ends the proxy and waits for its goroutines.
func (p *Proxy) Close() {
	p.Refuse()
	p.workers.Wait()
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.changed.Broadcast()
}

func (p *Proxy) cutAll() {
	for l := range p.links {
		p.cut(l)
	}
}

func (p *Proxy) cut(l *link) {
	l.closed = true
	_ = l.client.Close()
	_ = l.server.Close()
	delete(p.links, l)
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.DialTimeout("tcp", p.currentTarget(), 10*time.Second)
		if err != nil {
			_ = client.Close()
			continue
		}
		l := &link{client: client, server: server}
		p.change(func() {
			if p.listener != listener {
				p.cut(l)
				return
			}
			p.links[l] = struct{}{}
			p.accepted++
		})
		p.workers.Go(func() { p.carry(l, client, server, p.admitRequest) })
		p.workers.Go(func() { p.carry(l, server, client, p.admitAnswer) })
	}
}

// carry copies one direction of a link. The end of the stream waits for admit
// like data does, so that a stall hides a close too.
func (p *Proxy) carry(l *link, from, to net.Conn, admit func(*link, []byte) time.Duration) {
	defer p.change(func() { p.cut(l) })
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		time.Sleep(admit(l, buffer[:n]))
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// admitRequest waits out a stall, and returns how much longer to hold the data.
func (p *Proxy) admitRequest(l *link, data []byte) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.faults.stallRequests && !l.closed {
		p.changed.Wait()
	}
	if p.faults.answerLost != nil && bytes.Contains(data, p.faults.loseAnswerTo) {
		l.answerLost, p.faults.answerLost = p.faults.answerLost, nil
	}
	return p.faults.delay
}

func (p *Proxy) admitAnswer(l *link, _ []byte) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.faults.stallAnswers && !l.closed {
		p.changed.Wait()
	}
	if l.answerLost != nil {
		p.cut(l)
		close(l.answerLost)
		l.answerLost = nil
	}
	return p.faults.delay
}
