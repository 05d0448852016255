package testrig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// User and Password open every server that this package starts.
const User, Password = "jmsg", "rig-Passw0rd"

// RabbitOptions changes a private RabbitMQ from its defaults.
type RabbitOptions struct {
	// Config is added to rabbitmq.conf. It may not set the listeners or the default user.
	Config string
	// Advanced is the content of advanced.config, in Erlang terms.
	Advanced string
	// Plugins are enabled beside rabbitmq_management.
	Plugins []string
	// FormsItself says that Config has the nodes of a cluster find each other.
	FormsItself bool
}

// Rabbit is a private RabbitMQ node on loopback. It keeps its ports and its data
// across Stop, Kill and Start.
type Rabbit struct {
	Process
	// Name is the Erlang node's name.
	Name string
	// Addr is the host and port of AMQP.
	Addr string
	// Management is the node's HTTP API.
	Management Management

	programs programs
	home     *erlangHome
}

// StartRabbit starts a broker of one node. Close it when done.
func StartRabbit(options RabbitOptions) (*Rabbit, error) {
	cluster, err := StartCluster(1, options)
	if err != nil {
		return nil, err
	}
	return cluster[0], nil
}

// newRabbit writes a node's files and does not start it.
func newRabbit(found programs, home *erlangHome, name string, options RabbitOptions) (*Rabbit, error) {
	managementPort := FreePort()
	r := &Rabbit{
		Name:       name + "@localhost",
		Addr:       FreeAddr(),
		Management: Management(fmt.Sprintf("http://%s:%s@%s", User, Password, loopback(managementPort))),
		programs:   found,
		home:       home,
	}
	r.Dir = filepath.Join(home.dir, name)
	r.Command = []string{filepath.Join(found.rabbitDir, "rabbitmq-server")}
	r.LogFile = r.path("output.log")
	r.Env = r.environment()
	r.Ready = r.serving

	plugins := append([]string{"rabbitmq_management"}, options.Plugins...)
	return r, writeFiles(r.Dir, map[string]string{
		"rabbitmq.conf":     fmt.Sprintf(rabbitConfig, r.Addr, managementPort, User, Password) + options.Config + "\n",
		"advanced.config":   cmp.Or(options.Advanced, "[].") + "\n",
		"enabled_plugins":   "[" + strings.Join(plugins, ",") + "].\n",
		"rabbitmq-env.conf": "",
	})
}

const rabbitConfig = `listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %d
default_user = %s
default_pass = %s
`

func (r *Rabbit) environment() []string {
	return append(r.home.environment(),
		"PATH="+filepath.Dir(r.programs.epmd)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"RABBITMQ_NODENAME="+r.Name,
		"RABBITMQ_DIST_PORT="+strconv.Itoa(FreePort()),
		"RABBITMQ_CONF_ENV_FILE="+r.path("rabbitmq-env.conf"),
		"RABBITMQ_CONFIG_FILE="+r.path("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+r.path("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+r.path("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+r.path("data"),
		"RABBITMQ_LOG_BASE="+r.path("log"),
		"RABBITMQ_LOGS=-",
		"RABBITMQ_PID_FILE="+r.path("pid"),
		// Schedulers that spin while idle would take a small machine's cores from the test.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_CTL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1}",
		// With this the start script becomes the Erlang machine, so signals reach the broker itself.
		"RUNNING_UNDER_SYSTEMD=true",
	)
}

// serving passes once both listeners are open. AMQP's opens last.
func (r *Rabbit) serving() error {
	if err := Listening(r.Addr); err != nil {
		return err
	}
	return r.Management.Call("GET", "/api/whoami", nil, nil)
}

// URL is the AMQP URL of the default virtual host.
func (r *Rabbit) URL() string { return fmt.Sprintf("amqp://%s:%s@%s/", User, Password, r.Addr) }

// Ctl runs rabbitmqctl against this node and returns what it printed.
func (r *Rabbit) Ctl(args ...string) (string, error) { return r.Tool("rabbitmqctl", args...) }

// Tool is Ctl for another of the broker's commands, such as rabbitmq-queues.
func (r *Rabbit) Tool(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(r.programs.rabbitDir, name), append([]string{"-q"}, args...)...)
	cmd.Env, cmd.Dir = r.Env, r.Dir
	return output(cmd)
}

// SetMemoryAlarm raises or clears the alarm that blocks every publishing connection.
func (r *Rabbit) SetMemoryAlarm(raised bool) error {
	watermark := "0.6"
	if raised {
		watermark = "0.0000001"
	}
	_, err := r.Ctl("set_vm_memory_high_watermark", watermark)
	return err
}

// Wipe kills the node and deletes its data. After the next Start it is as new.
func (r *Rabbit) Wipe() error {
	r.Kill()
	return os.RemoveAll(r.path("data"))
}

// Close kills the node. The last of a cluster to close removes the files.
func (r *Rabbit) Close() {
	r.Kill()
	r.home.release(r.Name)
}

func (r *Rabbit) path(name string) string { return filepath.Join(r.Dir, name) }

func writeFiles(dir string, contentByName map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range contentByName {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
