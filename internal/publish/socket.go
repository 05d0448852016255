package publish

import (
	"net"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
)

// timedSocket closes itself when a write takes too long.
type timedSocket struct {
	net.Conn
	timeout time.Duration
}

func (s *timedSocket) Write(data []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(s.timeout)); err != nil {
		return 0, err
	}
	n, err := s.Conn.Write(data)
	if err != nil {
		_ = s.Close()
	}
	return n, err
}

// pausableSocket reads nothing while paused is locked. The library reads ahead without a bound, and this holds it back.
type pausableSocket struct {
	net.Conn
	paused *sync.Mutex
	// silence is how long the broker may send nothing.
	silence time.Duration
}

func (s *pausableSocket) Read(data []byte) (int, error) {
	if s.paused.TryLock() {
		s.paused.Unlock()
		return s.Conn.Read(data)
	}
	s.paused.Lock()
	// The pause was no silence of the broker's.
	err := s.SetReadDeadline(time.Now().Add(s.silence))
	s.paused.Unlock()
	if err != nil {
		return 0, err
	}
	return s.Conn.Read(data)
}

// socketBacklog is how many unwritten bytes make publishers wait.
const socketBacklog = 1 << 20

// bufferedSocket takes writes without blocking, and passes them on from a goroutine of its own.
// So a sender is never stuck inside the library, its body is copied by the time it gives up,
// and concurrent sends share a system call. Publishers keep it bounded by asking full first.
type bufferedSocket struct {
	net.Conn
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	backlog []byte
	taken   chan struct{} // closed when the backlog is taken; nil if nobody waits
	closed  bool
}

func newBufferedSocket(socket net.Conn) *bufferedSocket {
	s := &bufferedSocket{Conn: socket, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go s.flush()
	return s
}

func (s *bufferedSocket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	s.backlog = append(s.backlog, data...)
	waits.Wake(s.wake)
	return len(data), nil
}

// full returns nil if there is room, and otherwise a channel that is closed once there may be.
func (s *bufferedSocket) full() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.backlog) < socketBacklog {
		return nil
	}
	if s.taken == nil {
		s.taken = make(chan struct{})
	}
	return s.taken
}

func (s *bufferedSocket) flush() {
	defer close(s.done)
	var data []byte
	for range s.wake {
		var open bool
		if data, open = s.swap(data[:0]); !open {
			return
		}
		if len(data) == 0 {
			continue
		}
		if _, err := s.Conn.Write(data); err != nil {
			_ = s.shut()
		}
	}
}

func (s *bufferedSocket) swap(empty []byte) (backlog []byte, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog, s.backlog = s.backlog, empty
	if s.taken != nil {
		close(s.taken)
		s.taken = nil
	}
	return backlog, !s.closed
}

func (s *bufferedSocket) shut() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	waits.Wake(s.wake)
	return s.Conn.Close()
}

// Close discards the backlog, and waits for the goroutine.
func (s *bufferedSocket) Close() error {
	err := s.shut()
	<-s.done
	return err
}
