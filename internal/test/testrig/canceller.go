package testrig

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// An AMQP frame is its type, channel and size, then that many bytes, then an end mark.
// A method's bytes start with its class and number.
const frameHeader, methodFrame, frameEnd = 7, 1, 0xce

var basicConsumeOK, basicCancel = []byte{0, 60, 0, 21}, []byte{0, 60, 0, 30}

// Canceller is a proxy that ends a consumer as RabbitMQ 4.3 does after its timeout: the client gets a
// basic.cancel, the channel stays open, and using the tag on that channel again costs the connection.
type Canceller struct {
	t testing.TB
	// mu also keeps a cancel from being written into the middle of a frame.
	mu        sync.Mutex
	latest    map[string]consumerAt
	cancelled map[consumerAt]bool
	consumes  map[string]int
}

type consumerAt struct {
	client  net.Conn
	channel uint16
	tag     string
}

// CancellerURL puts a Canceller in front of an AMQP URL, and returns the URL that goes through it.
func CancellerURL(t testing.TB, direct string) (*Canceller, string) {
	through, err := url.Parse(direct)
	must(t, err)
	listener, err := net.Listen("tcp", loopback(0))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	c := &Canceller{t: t, latest: map[string]consumerAt{}, cancelled: map[consumerAt]bool{}, consumes: map[string]int{}}
	go func(target string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.carry(client, target)
		}
	}(through.Host)
	through.Host = listener.Addr().String()
	return c, through.String()
}

// Consumes counts the consumers that were started with that tag.
func (c *Canceller) Consumes(tag string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.consumes[tag]
}

// Cancel ends the latest consumer with that tag.
func (c *Canceller) Cancel(tag string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, found := c.latest[tag]
	if !found {
		c.t.Fatalf("there is no consumer %q", tag)
	}
	c.cancelled[at] = true
	const noWait = 1
	method := bytes.Join([][]byte{basicCancel, {byte(len(tag))}, []byte(tag), {noWait}}, nil)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{methodFrame}, at.channel), uint32(len(method)))
	_, err := at.client.Write(bytes.Join([][]byte{header, method, {frameEnd}}, nil))
	must(c.t, err)
}

func (c *Canceller) carry(client net.Conn, target string) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", target, Patience)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for {
		frame := make([]byte, frameHeader)
		if _, err := io.ReadFull(server, frame); err != nil {
			return
		}
		frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame[3:])+1)...)
		if _, err := io.ReadFull(server, frame[frameHeader:]); err != nil || !c.pass(client, frame) {
			return
		}
	}
}

// pass gives the client one frame, and reports whether the connection goes on.
func (c *Canceller) pass(client net.Conn, frame []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if tag, ok := bytes.CutPrefix(frame[frameHeader:len(frame)-1], basicConsumeOK); ok && frame[0] == methodFrame {
		at := consumerAt{client, binary.BigEndian.Uint16(frame[1:]), string(tag[1:])}
		if c.cancelled[at] {
			return false
		}
		c.latest[at.tag] = at
		c.consumes[at.tag]++
	}
	_, err := client.Write(frame)
	return err == nil
}
