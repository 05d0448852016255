// Package conf holds a node's settings, and reads them from flags, the environment and a YAML file.
package conf

import (
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/jmsg-relay/jmsg/model"
)

// Settings says how a node runs. The flags in Bind describe the fields.
type Settings struct {
	Listen   string
	DataDir  string
	AMQPURLs []string
	MySQLDSN string
	Node     string
	// TrustedQueues are not examined for what could make them lose messages.
	TrustedQueues []string

	AdminToken      string
	TLSCert, TLSKey string

	OIDCIssuer, OIDCClientID, OIDCClientSecret, OIDCGroupsClaim string
	// OIDCRoles has a grant for each group, with the group's name.
	OIDCRoles []model.Grant

	MaxPoolSize    int
	Heartbeat      time.Duration
	SendTimeout    time.Duration
	ReceiveTimeout time.Duration
	MaxSpoolBytes  int64
	SendLogDir     string

	SecretsDir string

	ConsumerCA                string
	ConsumerCert, ConsumerKey string
	ConsumerProxy             *url.URL
	ConsumerNoProxy           []string

	DenyNetworks  []netip.Prefix
	PublicURL     string
	CallbackHosts []string

	MaxMessageBytes  int
	MaxInflightBytes int64
	Retention        time.Duration
	DeadRetention    time.Duration
	Migrate          bool

	LogFormat string
	LogLevel  slog.Level
}

// Defaults returns the settings of a node that is given none.
func Defaults() Settings {
	host, _ := os.Hostname() // Check reports an empty name
	return Settings{
		Listen: "127.0.0.1:7480", DataDir: "./jmsg-data", Node: host, OIDCGroupsClaim: "groups",
		MaxPoolSize: 4, Heartbeat: 10 * time.Second, SendTimeout: 5 * time.Second, ReceiveTimeout: 5 * time.Second,
		MaxSpoolBytes: 1 << 30, MaxMessageBytes: model.DefaultMaxMessageBytes, MaxInflightBytes: 128 << 20,
		Retention: 168 * time.Hour, DeadRetention: 720 * time.Hour, Migrate: true, LogFormat: "text",
	}
}

// Embedded reports whether queues and history are in the SQLite file.
func (s *Settings) Embedded() bool { return s.MySQLDSN == "" }

// Bind adds a flag for each setting, and --config. If some are named, the help hides the others.
// Call Load once the flags are parsed.
func (s *Settings) Bind(flags *pflag.FlagSet, shown ...string) {
	const year = 365 * day
	flags.SortFlags = false
	flags.String(configFlag, "", "YAML `file` with settings, named as these flags are")
	for _, setting := range []struct {
		name  string
		value pflag.Value
		usage string
	}{
		{"listen", scalar(&s.Listen, parseAddress), "HTTP `address` of the API and the console"},
		{"data-dir", scalar(&s.DataDir, parseRequired), "`folder` of the SQLite file and this node's spool"},
		{"amqp-url", list(&s.AMQPURLs, parseAMQPURL), "RabbitMQ's `URLs`, comma-separated (default: the embedded broker)"},
		{"mysql-dsn", scalar(&s.MySQLDSN, parseText), "MySQL's `DSN`, as user:password@tcp(host:3306)/database (default: SQLite)"},
		{"node", scalar(&s.Node, parseNodeName), "the `name` that QueueSetting.Nodes refers to"},
		{"trusted-queues", list(&s.TrustedQueues, parseText), "adopted `queues` whose limits you have lifted or accept, so that status does not report them"},
		{"admin-token", scalar(&s.AdminToken, parseToken), "the `token` that may do everything; without one the node listens only on loopback"},
		{"oidc-issuer", scalar(&s.OIDCIssuer, parseIssuer), "`URL` of the OpenID Connect provider, for single sign-on to the console"},
		{"oidc-client-id", scalar(&s.OIDCClientID, parseText), "the `ID` under which that provider knows jmsg"},
		{"oidc-client-secret", scalar(&s.OIDCClientSecret, parseText), "that client's `secret`, unless it is a public one"},
		{"oidc-roles", groupRoles(&s.OIDCRoles), "the `roles` of groups, such as ops=admin,shop-devs=editor:shop"},
		{"oidc-groups-claim", scalar(&s.OIDCGroupsClaim, parseRequired), "the `claim` that lists a person's groups"},
		{"tls-cert", scalar(&s.TLSCert, parseText), "PEM `file` with the certificate chain, to serve HTTPS"},
		{"tls-key", scalar(&s.TLSKey, parseText), "PEM `file` with the certificate's key"},
		{"max-pool-size", scalar(&s.MaxPoolSize, integer(1, 256)), "largest `number` of connections that send to RabbitMQ"},
		{"heartbeat", scalar(&s.Heartbeat, duration(time.Second, time.Hour)), "`time` between AMQP heartbeats"},
		{"send-timeout", scalar(&s.SendTimeout, duration(time.Millisecond, time.Hour)), "`time` to get a connection and write a message"},
		{"receive-timeout", scalar(&s.ReceiveTimeout, duration(time.Millisecond, time.Hour)), "`time` to get the broker's confirm"},
		{"max-spool-bytes", scalar(&s.MaxSpoolBytes, size[int64](0, 1<<50)), "largest `size` of the spool; 0 means no spool"},
		{"send-log-dir", scalar(&s.SendLogDir, parseText), "`folder` for a log with one JSON line per send"},
		{"secrets-dir", scalar(&s.SecretsDir, parseText), "`folder` of the files that ${secret:NAME} in a consumer's row stands for"},
		{"consumer-ca", scalar(&s.ConsumerCA, parseText), "PEM `file` with more authorities to trust for HTTPS consumers"},
		{"consumer-cert", scalar(&s.ConsumerCert, parseText), "PEM `file` with the certificate chain for consumers that ask for one"},
		{"consumer-key", scalar(&s.ConsumerKey, parseText), "PEM `file` with that certificate's key"},
		{"consumer-proxy", proxyValue(&s.ConsumerProxy), "`URL` of the HTTP proxy through which consumers are called"},
		{"consumer-no-proxy", list(&s.ConsumerNoProxy, parseProxyException), "`hosts`, domains and networks that are called without the proxy, beside loopback"},
		{"deny-networks", list(&s.DenyNetworks, parseNetwork), "more `networks` never to call, such as 10.0.0.0/8"},
		{"public-url", scalar(&s.PublicURL, parsePublicURL), "the `URL` at which task workers reach the nodes, and to which events link (default: from --listen)"},
		{"callback-hosts", list(&s.CallbackHosts, parseHost), "`hosts` that task callbacks may name (default: loopback)"},
		{"max-message-bytes", scalar(&s.MaxMessageBytes, size(1, model.MaxMessageBytes)), "largest `size` of a body, at most 4MiB"},
		{"max-inflight-bytes", scalar(&s.MaxInflightBytes, size[int64](4*model.MaxMessageBytes, 1<<40)), "largest `size` of all bodies that are in memory to be delivered"},
		{"retention", scalar(&s.Retention, duration(time.Second, 100*year)), "`time` for which finished messages are kept"},
		{"dead-retention", scalar(&s.DeadRetention, duration(time.Second, 100*year)), "`time` for which dead messages and the audit log are kept"},
		{"migrate", scalar(&s.Migrate, parseBool), "apply migrations at start; with --migrate=false a node needs no DDL rights"},
		{"log-format", scalar(&s.LogFormat, parseLogFormat), "log `format`: text or json"},
		{"log-level", scalar(&s.LogLevel, parseLogLevel), "log `level`: debug, info, warn or error"},
	} {
		flags.VarPF(setting.value, setting.name, "", setting.usage).Hidden = len(shown) > 0 && !slices.Contains(shown, setting.name)
	}
	flags.Lookup("migrate").NoOptDefVal = "true"
}
