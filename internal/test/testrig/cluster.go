package testrig

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// Cluster is the nodes of one private RabbitMQ broker.
type Cluster []*Rabbit

// StartCluster starts size nodes and joins them. Close it when done.
//
// To bring back a cluster whose nodes are all down, use [Cluster.Start]: one
// node alone does not become ready.
func StartCluster(size int, options RabbitOptions) (Cluster, error) {
	found, err := findPrograms()
	if err != nil {
		return nil, err
	}
	home, err := newErlangHome(found.epmd)
	if err != nil {
		return nil, err
	}
	defer home.release(homeBuilder)

	var cluster Cluster
	for i := range size {
		node, err := newRabbit(found, home, fmt.Sprintf("rabbit%d", i+1), options)
		if err != nil {
			cluster.Close()
			return nil, err
		}
		home.hold(node.Name)
		cluster = append(cluster, node)
	}
	start := cluster.form
	if options.FormsItself {
		start = cluster.Start
	}
	if err := start(); err != nil {
		cluster.Close()
		return nil, err
	}
	return cluster, nil
}

func (c Cluster) form() error {
	if err := c.Start(); err != nil {
		return err
	}
	for _, node := range c[1:] {
		for _, step := range [][]string{{"stop_app"}, {"reset"}, {"join_cluster", c[0].Name}, {"start_app"}} {
			if _, err := node.Ctl(step...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Start launches every node that is down, then waits for them all.
func (c Cluster) Start() error {
	for _, node := range c {
		if node.Running() {
			continue
		}
		if err := node.Launch(); err != nil {
			return err
		}
	}
	for _, node := range c {
		if err := node.WaitReady(); err != nil {
			return err
		}
	}
	return nil
}

// Close kills every node and removes the files.
func (c Cluster) Close() {
	for _, node := range c {
		node.Close()
	}
}

// erlangHome is what the nodes of a cluster share: a folder with the cookie, and
// a port mapper of their own. Left to itself, Erlang would start one that never ends.
type erlangHome struct {
	dir      string
	epmdPort int
	epmd     Process

	mu      sync.Mutex
	holders map[string]bool
}

// homeBuilder holds a new home until its nodes do.
const homeBuilder = ""

func newErlangHome(epmd string) (*erlangHome, error) {
	dir, err := os.MkdirTemp("", "jmsg-rabbitmq-")
	if err != nil {
		return nil, err
	}
	h := &erlangHome{dir: dir, epmdPort: FreePort(), holders: map[string]bool{homeBuilder: true}}
	h.epmd = Process{
		Command: []string{epmd},
		Env:     h.environment(),
		LogFile: filepath.Join(dir, "epmd.log"),
		Ready:   func() error { return Listening(loopback(h.epmdPort)) },
	}
	err = writeFiles(dir, map[string]string{".erlang.cookie": rand.Text()})
	if err == nil {
		err = h.epmd.Start()
	}
	if err != nil {
		h.release(homeBuilder)
		return nil, err
	}
	return h, nil
}

func (h *erlangHome) environment() []string {
	return []string{
		"HOME=" + h.dir,
		"LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + strconv.Itoa(h.epmdPort),
	}
}

func (h *erlangHome) hold(holder string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holders[holder] = true
}

func (h *erlangHome) release(holder string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.holders, holder)
	if len(h.holders) == 0 {
		h.epmd.Kill()
		_ = os.RemoveAll(h.dir)
	}
}

// Listening returns nil if addr accepts a TCP connection.
func Listening(addr string) error {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}
