package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const (
	brokerCount = 3
	adminToken  = "the-campaign-admin-token"
)

// cluster is what conf/cluster describes, as processes on loopback. Everything reaches the
// brokers and the database through a line that faults can spoil.
type cluster struct {
	brokers  testrig.Cluster
	database *testrig.Database
	nodes    []*testrig.Node
	nginx    testrig.Process

	brokerLine, databaseLine *testrig.Proxy
	// apiURL and amqpURL lead through nginx.
	apiURL, amqpURL string
	// db is the campaign's own way to the database, past the line.
	db *sql.DB
}

// start leaves what it did start for close.
func (c *cluster) start(dir string, node testrig.NodeOptions) error {
	var servers errgroup.Group
	servers.Go(c.startBrokers)
	servers.Go(c.startDatabase)
	if err := servers.Wait(); err != nil {
		return err
	}
	amqpAddr, apiAddr := testrig.FreeAddr(), testrig.FreeAddr()
	var err error
	if c.brokerLine, err = testrig.StartProxy(amqpAddr); err != nil {
		return err
	}
	c.apiURL = "http://" + apiAddr
	c.amqpURL = fmt.Sprintf("amqp://%s:%s@%s/", testrig.User, testrig.Password, c.brokerLine.Addr)
	if err := c.prepareNodes(node); err != nil {
		return err
	}
	if err := c.startNginx(dir, amqpAddr, apiAddr); err != nil {
		return err
	}
	return inTurn(c.nodes[0].Launch, c.nodes[1].Launch, c.nodes[0].WaitReady, c.nodes[1].WaitReady)
}

func (c *cluster) startBrokers() error {
	common, err := readConf("rabbitmq.conf")
	if err != nil {
		return err
	}
	var names []string
	for i := 1; i <= brokerCount; i++ {
		names = append(names, fmt.Sprintf("rabbit@rabbit%d", i), fmt.Sprintf("rabbit%d@localhost", i))
	}
	clustered, err := readConf("cluster/rabbitmq.conf", names...)
	if err != nil {
		return err
	}
	c.brokers, err = testrig.StartCluster(brokerCount, testrig.RabbitOptions{Config: common + clustered, FormsItself: true})
	return err
}

func (c *cluster) startDatabase() (err error) {
	if c.database, err = testrig.StartDatabase(testrig.DatabaseOptions{}); err != nil {
		return err
	}
	if c.databaseLine, err = testrig.StartProxy(c.database.Addr); err != nil {
		return err
	}
	if c.db, err = sql.Open("mysql", c.database.DSN()+"?timeout=5s&readTimeout=30s"); err != nil {
		return err
	}
	c.db.SetMaxIdleConns(0) // a kept connection would not outlive a fault
	return nil
}

func (c *cluster) prepareNodes(options testrig.NodeOptions) error {
	options.AMQPURL, options.MySQLDSN = c.amqpURL, c.databaseLine.Through(c.database.DSN())
	options.Flags = append(options.Flags, "--admin-token", adminToken, "--public-url", c.apiURL)
	for _, options.Name = range []string{"jmsg1", "jmsg2"} {
		node, err := testrig.PrepareNode(options)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, node)
	}
	return nil
}

func (c *cluster) startNginx(dir, amqpAddr, apiAddr string) error {
	places := []string{"/var/cache/nginx", dir, "0.0.0.0:5672", amqpAddr, "0.0.0.0:7480", apiAddr}
	for i, broker := range c.brokers {
		places = append(places, fmt.Sprintf("rabbit%d:5672", i+1), broker.Addr)
	}
	for i, node := range c.nodes {
		places = append(places, fmt.Sprintf("jmsg%d:7480", i+1), strings.TrimPrefix(node.URL, "http://"))
	}
	conf, err := readConf("cluster/nginx.conf", places...)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(file, []byte(conf), 0o600); err != nil {
		return err
	}
	// One process, so that nothing outlives it.
	const directives = "load_module /usr/lib/nginx/modules/ngx_stream_module.so; daemon off; master_process off;"
	c.nginx.Command = []string{"/usr/sbin/nginx", "-e", "stderr", "-c", file, "-g", directives}
	c.nginx.LogFile = filepath.Join(dir, "nginx.log")
	c.nginx.Ready = func() error { return testrig.Listening(apiAddr) }
	return c.nginx.Start()
}

// readConf reads a file of conf, and replaces the first of each pair of places with the second.
func readConf(name string, places ...string) (string, error) {
	root, err := testrig.Root()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(root, "conf", name))
	if err != nil {
		return "", err
	}
	for i := 0; i < len(places); i += 2 {
		if !strings.Contains(string(text), places[i]) {
			return "", fmt.Errorf("conf/%s no longer has %q", name, places[i])
		}
	}
	return strings.NewReplacer(places...).Replace(string(text)), nil
}

// processes are those that were started, by the names of their logs.
func (c *cluster) processes() map[string]*testrig.Process {
	all := map[string]*testrig.Process{"nginx": &c.nginx}
	if c.database != nil {
		all["mysql"] = &c.database.Process
	}
	for i, broker := range c.brokers {
		all[fmt.Sprintf("rabbit%d", i+1)] = &broker.Process
	}
	for i, node := range c.nodes {
		all[fmt.Sprintf("jmsg%d", i+1)] = &node.Process
	}
	return all
}

func (c *cluster) close() {
	for _, node := range c.nodes {
		node.Close()
	}
	c.nginx.Kill()
	for _, line := range []*testrig.Proxy{c.brokerLine, c.databaseLine} {
		if line != nil {
			line.Close()
		}
	}
	c.brokers.Close()
	if c.db != nil {
		_ = c.db.Close()
	}
	if c.database != nil {
		c.database.Close()
	}
}

// queueState is a quorum queue as the management API describes it.
type queueState struct {
	Name, Type, Node string
	Members          []string
}

// leader is the broker that leads the main queue.
func (c *cluster) leader() (*testrig.Rabbit, error) {
	var queue queueState
	if err := c.brokers[0].Management.Call("GET", "/api/queues/%2F/"+mainQueue, nil, &queue); err != nil {
		return nil, err
	}
	for _, broker := range c.brokers {
		if broker.Name == queue.Node {
			return broker, nil
		}
	}
	return nil, fmt.Errorf("%s is led by %q, which is none of the brokers", mainQueue, queue.Node)
}

// replicated returns nil once these queues exist with a copy on every broker.
func (c *cluster) replicated(names ...string) error {
	for _, name := range names {
		var queue queueState
		if err := c.brokers[0].Management.Call("GET", "/api/queues/%2F/"+name, nil, &queue); err != nil {
			return err
		}
		if len(queue.Members) != brokerCount {
			return fmt.Errorf("the %s queue %s has copies on %v", queue.Type, name, queue.Members)
		}
	}
	return nil
}

// run runs a command to its end. An error holds what it printed.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", cmd, err), errors.New(string(output)))
	}
	return nil
}
