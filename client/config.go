package client

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/model"
)

// Config holds a client's settings. Only URLs is required; a zero value means the default.
type Config struct {
	// URLs are the nodes of one RabbitMQ cluster (amqp:// or amqps://, with user and password),
	// or jmsg nodes (http:// or https://). The client stays with one until it fails.
	// An element may be a comma-separated list.
	URLs []string
	// Token is sent to jmsg nodes.
	Token string

	// MaxPoolSize is the most connections to the broker. Sends share them. The default is 4.
	MaxPoolSize int
	// RequestedHeartbeat defaults to 10 s.
	RequestedHeartbeat time.Duration
	// RequestedConnectionTimeout bounds one dial, of three. The default is 5 s.
	RequestedConnectionTimeout time.Duration
	// ConnectionTimeout is the age at which a connection to the broker is replaced. By default none is.
	ConnectionTimeout time.Duration
	// SendTimeout bounds getting a connection and writing, and ReceiveTimeout the wait for the
	// confirm. The default is 5 s each.
	SendTimeout, ReceiveTimeout time.Duration

	// FailedLogBaseDir is the spool's folder, for this client alone. Without it a failed send is an error.
	FailedLogBaseDir string
	// MaxSpoolBytes defaults to 1 GiB.
	MaxSpoolBytes int64
	// ResendInterval is the time between tries to empty the spool. The default is 1 s.
	ResendInterval time.Duration
	// SendLogBaseDir, if set, gets a file a day, with one JSON line for each send.
	SendLogBaseDir string

	// MaxMessageBytes bounds a body. The default is 65,536, and the most 4 MiB.
	MaxMessageBytes int
	// TLS applies to amqps:// and https:// URLs.
	TLS *tls.Config
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

func (c *Config) check() error {
	for _, setting := range []struct {
		name  string
		value int64
	}{
		{"MaxPoolSize", int64(c.MaxPoolSize)}, {"MaxSpoolBytes", c.MaxSpoolBytes}, {"MaxMessageBytes", int64(c.MaxMessageBytes)},
	} {
		if setting.value < 0 {
			return model.Errorf(model.CodeInvalid, "%s is negative", setting.name)
		}
	}
	for _, setting := range []struct {
		name  string
		value time.Duration
	}{
		{"RequestedHeartbeat", c.RequestedHeartbeat}, {"RequestedConnectionTimeout", c.RequestedConnectionTimeout},
		{"ConnectionTimeout", c.ConnectionTimeout}, {"SendTimeout", c.SendTimeout},
		{"ReceiveTimeout", c.ReceiveTimeout}, {"ResendInterval", c.ResendInterval},
	} {
		if setting.value != 0 && setting.value < time.Millisecond {
			return model.Errorf(model.CodeInvalid, "%s is %v; it must be at least 1ms, as in 5*time.Second", setting.name, setting.value)
		}
	}
	switch {
	case len(c.URLs) == 0:
		return model.Errorf(model.CodeInvalid, "URLs is empty; give the broker's amqp:// URL or a node's http:// URL")
	case c.MaxMessageBytes > model.MaxMessageBytes:
		return model.Errorf(model.CodeInvalid, "MaxMessageBytes is %d, and the most is %d", c.MaxMessageBytes, model.MaxMessageBytes)
	case strings.ContainsFunc(c.Token, unicode.IsControl):
		return model.Errorf(model.CodeInvalid, "Token holds a control character")
	}
	for _, url := range c.URLs {
		if isHTTP(url) != isHTTP(c.URLs[0]) {
			return model.Errorf(model.CodeInvalid, "URLs must be all amqp(s):// or all http(s)://")
		}
	}
	return nil
}

func (c *Config) tidy() {
	c.URLs, c.Token = publish.SplitURLs(c.URLs), model.Trim(c.Token)
	c.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, model.DefaultMaxMessageBytes)
}

func isHTTP(url string) bool { return strings.HasPrefix(strings.ToLower(url), "http") }

func (c *Config) newTransport() (transport, error) {
	if isHTTP(c.URLs[0]) {
		return newNodes(c)
	}
	return publish.NewPool(publish.Options{
		DialOptions: publish.DialOptions{
			URLs: c.URLs, Name: "jmsg client", TLS: c.TLS,
			Heartbeat: c.RequestedHeartbeat, Timeout: c.RequestedConnectionTimeout, SendTimeout: c.SendTimeout,
		},
		MaxPoolSize: c.MaxPoolSize, ReceiveTimeout: c.ReceiveTimeout, MaxAge: c.ConnectionTimeout,
	})
}

func (c *Config) senderOptions() spool.Options {
	return spool.Options{
		Dir: c.FailedLogBaseDir, MaxBytes: cmp.Or(c.MaxSpoolBytes, spool.DefaultMaxBytes),
		ResendInterval: c.ResendInterval, SendLogDir: c.SendLogBaseDir, Logger: c.Logger,
	}
}
