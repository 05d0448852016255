package testrig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that systems use for outgoing connections, so
// that a server which is restarted finds its port still free.
const firstPort, portCount = 16000, 16000

// reservations holds a UDP socket for each TCP port given out. That keeps other
// processes that use this package away from the port until this one ends.
var reservations struct {
	sync.Mutex
	held []net.PacketConn
}

// FreePort reserves a TCP port on loopback.
func FreePort() int {
	var err error
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		if err = reserve(loopback(port)); err == nil {
			return port
		}
	}
	panic(fmt.Sprintf("no free port on loopback: %v", err))
}

// FreeAddr is [FreePort] as host and port.
func FreeAddr() string { return loopback(FreePort()) }

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func reserve(addr string) error {
	claim, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", addr)
	if err != nil {
		_ = claim.Close()
		return err
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.held = append(reservations.held, claim)
	return release(probe)
}

// release closes a listener and frees its port at once. Close alone does not: a child
// process that is just starting holds a copy of every socket until it runs its program.
func release(listener net.Listener) error {
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err == nil {
		err = socket.Control(endListening)
	}
	return errors.Join(err, listener.Close())
}
