package testrig

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// NodeOptions are the settings of a [Node]. With none it runs on the embedded back ends.
type NodeOptions struct {
	AMQPURL, MySQLDSN string
	// Name is the node setting. Without one it is named after its folder.
	Name string
	// Flags are added to jmsg serve.
	Flags []string
	// Env is added to the environment.
	Env []string
	// Binary is run in place of the checkout's own.
	Binary string
}

// Node is the real binary, running jmsg serve. It keeps its port and its data
// folder across Stop, Kill and Start. It is ready when /readyz says so.
type Node struct {
	Process
	// URL is the API's, without a path.
	URL string
	// DataDir is the data-dir setting.
	DataDir string
}

// PrepareNode makes a node's folder and does not start it. Close it when done.
func PrepareNode(options NodeOptions) (*Node, error) {
	if options.Binary == "" {
		var err error
		if options.Binary, err = BuildBinary(); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "jmsg-node-")
	if err != nil {
		return nil, err
	}
	if options.Name == "" {
		options.Name = filepath.Base(dir)
	}
	addr := FreeAddr()
	n := &Node{URL: "http://" + addr, DataDir: filepath.Join(dir, "data")}
	n.Dir = dir
	n.LogFile = filepath.Join(dir, "output.log")
	n.Env = append(envWithoutSettings(), options.Env...)
	n.Ready = func() error { return n.Probe("/readyz") }
	n.Command = []string{options.Binary, "serve", "--listen", addr, "--data-dir", n.DataDir, "--node", options.Name}
	if options.AMQPURL != "" || options.MySQLDSN != "" {
		n.Command = append(n.Command, "--amqp-url", options.AMQPURL, "--mysql-dsn", options.MySQLDSN)
	}
	n.Command = append(n.Command, options.Flags...)
	return n, nil
}

// StartNode starts a node and waits until it is ready. Close it when done.
func StartNode(options NodeOptions) (*Node, error) {
	n, err := PrepareNode(options)
	if err != nil {
		return nil, err
	}
	if err := n.Start(); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// NewNode is [StartNode] for a test.
func NewNode(t testing.TB, options NodeOptions) *Node {
	t.Helper()
	n := LaunchNode(t, options)
	must(t, n.WaitReady())
	return n
}

// LaunchNode is [NewNode] without the wait. After the test it shows the log if the
// test failed, and fails the test if the log holds a crash or the servers' password.
func LaunchNode(t testing.TB, options NodeOptions) *Node {
	t.Helper()
	n, err := PrepareNode(options)
	must(t, err)
	t.Cleanup(func() {
		defer n.Close()
		log := n.Log()
		for _, sign := range []string{"panic: ", "fatal error: ", "DATA RACE", Password} {
			if at := strings.Index(log, sign); at >= 0 {
				t.Errorf("the log of %s holds %q:\n%.4096s", n.URL, sign, log[strings.LastIndex(log[:at], "\n")+1:])
			}
		}
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", n.URL, n.LogTail())
		}
	})
	must(t, n.Launch())
	return n
}

// Probe returns nil if a GET of path answers 200.
func (n *Node) Probe(path string) error {
	resp, err := oneShot.Get(n.URL + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, resp.Status)
	}
	return nil
}

// Close kills the node and removes its folder.
func (n *Node) Close() {
	n.Kill()
	_ = os.RemoveAll(n.Dir)
}
