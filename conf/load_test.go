package conf

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func load(t *testing.T, file string, env map[string]string, args ...string) (Settings, error) {
	path := filepath.Join(t.TempDir(), "jmsg.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	settings, flags := Defaults(), pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.Bind(flags)
	require.NoError(t, flags.Parse(append(args, "--config", path)))
	err := Load(flags, func(name string) string { return env[name] })
	return settings, err
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	got, err := load(t, "node: file\ndata-dir: file\nsend-log-dir: file\nmigrate: false\nmax-pool-size: nonsense\n",
		map[string]string{"JMSG_NODE": "env", "JMSG_DATA_DIR": "env", "JMSG_SEND_LOG_DIR": "", "JMSG_MAX_POOL_SIZE": "2", "JMSG_AMQP_URL": "amqp://env"},
		"--node", "flag", "--migrate", "--amqp-url", "amqp://a, amqp://b", "--amqp-url", "amqps://c")
	require.NoError(t, err)
	want := Defaults()
	want.Node, want.DataDir, want.SendLogDir, want.MaxPoolSize = "flag", "env", "file", 2
	want.AMQPURLs = []string{"amqp://a", "amqp://b", "amqps://c"}
	assert.Equal(t, want, got)
}

func TestTheExampleHasEverySettingWithItsDefault(t *testing.T) {
	example, err := os.ReadFile("jmsg.example.yaml")
	require.NoError(t, err)
	got, err := load(t, string(example), nil)
	require.NoError(t, err)
	assert.Equal(t, Defaults(), got)

	uncommented := regexp.MustCompile(`(?m)^# ([a-z-]+:|  - )`).ReplaceAllString(string(example), "$1")
	got, err = load(t, uncommented, nil)
	require.NoError(t, err)
	require.NoError(t, got.Check())
	manual, err := os.ReadFile("../docs/settings.md")
	require.NoError(t, err)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	got.Bind(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != configFlag {
			assert.Contains(t, uncommented, "\n"+flag.Name+":")
			assert.Contains(t, string(manual), "`"+flag.Name+"`")
		}
	})
}

func TestAFileIsReadAsPeopleTypeIt(t *testing.T) {
	got, err := load(t, "\uFEFF---\r\n\r\nAdmin_Token : 0123  \r\nretention: 7 d\r\nmigrate: No\r\nlog-level: WARNING\r\nnode:\r\n"+
		"max-message-bytes: 1 MiB # comment\r\nmax-spool-bytes: 0\r\ndeny-networks:\r\n  - 10.1.2.3/8\r\n  - ::1\r\n---\r\n", nil)
	require.NoError(t, err)
	want := Defaults()
	want.AdminToken, want.Migrate, want.LogLevel, want.MaxMessageBytes, want.MaxSpoolBytes = "0123", false, slog.LevelWarn, 1<<20, 0
	want.DenyNetworks = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	assert.Equal(t, want, got)
}

func TestAMistakeIsNamedWithItsLineAndWithoutItsSecret(t *testing.T) {
	for file, want := range map[string]string{
		"node: a\n\nlisetn: b":                    `line 3: unknown key "lisetn"`,
		"config: other.yaml":                      `unknown key "config"`,
		"node: a\nNODE: b":                        "line 2: node is set on line 1 already",
		"retention: 7":                            `line 1: retention is "7"; it must be a time with a unit`,
		"max-message-bytes: 65.536":               "max-message-bytes is",
		"max-message-bytes: 5MiB":                 "4194304",
		"max-spool-bytes: 9999999999999999GiB":    "must be a size",
		"listen: 7480":                            "a host and a port",
		"node: [a, b]":                            "single value",
		"admin-token:SECRET":                      "a space after the colon",
		"admin-token:SECRET: a":                   `unknown key "admin-token"`,
		"admin-token: *SECRET":                    "needs quotes",
		"admin-token: &SECRET":                    "needs quotes",
		"admin-token: !SECRET":                    "needs quotes",
		"admin-token: “SECRET”":                   "typographic",
		"admin-token: a SECRET":                   "without spaces",
		"amqp-url: amqp://u:SECRET/x@host":        "percent-encoded",
		"amqp-url: amqp://u:1,SECRET@host":        "percent-encoded",
		"amqp-url: amqp://u:SECRET^@host":         "all but A-Z, a-z and 0-9",
		"consumer-proxy: http://u:1/SECRET@host":  "percent-encoded",
		"consumer-proxy: u:1#SECRET@host":         "percent-encoded",
		"consumer-proxy: socks5://u:SECRET@host":  "must look like http://host:3128",
		"consumer-no-proxy: http://u:SECRET@host": "must list hosts",
		"consumer-no-proxy: 10.*":                 "must list hosts",
		"deny-networks:\n\t- 10.0.0.0/8":          "line 2",
		strings.Repeat("#", maxFileBytes+1):       "larger than",
	} {
		_, err := load(t, file, nil)
		require.ErrorContains(t, err, want, "%.80s", file)
		assert.NotContains(t, err.Error(), "SECRET")
	}
	_, err := load(t, "", map[string]string{"JMSG_HEARTBEAT": "x"}, "--amqp-url", "http://u:SECRET@host")
	require.ErrorContains(t, err, "JMSG_HEARTBEAT is")
	require.ErrorContains(t, err, "--amqp-url must")
	assert.NotContains(t, err.Error(), "SECRET")
}

func TestSettingsMustFitTogether(t *testing.T) {
	for file, want := range map[string]string{
		"amqp-url: amqp://host": "both amqp-url and mysql-dsn", "mysql-dsn: /db": "both amqp-url and mysql-dsn",
		"tls-key: key.pem": "both tls-cert", "listen: :7480": "admin-token", "listen: 192.0.2.1:7480": "admin-token",
		"consumer-cert: cert.pem": "both consumer-cert",
		"listen: localhost:1":     "", "listen: '[::1]:1'": "", "listen: :7480\nadmin-token: t": "",
	} {
		settings, err := load(t, file, nil)
		require.NoError(t, err)
		if want == "" {
			assert.NoError(t, settings.Check())
		} else {
			assert.ErrorContains(t, settings.Check(), want)
		}
	}
}

func TestAProxyIsWrittenAsInTheEnvironment(t *testing.T) {
	settings, err := load(t, "consumer-proxy: me:p%40ss@Proxy:3128/\nconsumer-no-proxy: localhost, .a.test,*.b.test c:80,10.0.0.0/8,::1,[::2]:80", nil)
	require.NoError(t, err)
	assert.Equal(t, "http://me:p%40ss@proxy:3128/", settings.ConsumerProxy.String())
	assert.Equal(t, []string{"localhost", ".a.test", "*.b.test", "c:80", "10.0.0.0/8", "::1", "[::2]:80"}, settings.ConsumerNoProxy)
}

func FuzzSettingsFile(f *testing.F) {
	f.Add([]byte("retention: 1d\nmax-message-bytes: 1kb\namqp-url: [amqp://a]\n"))
	f.Add([]byte("? [a]\n: &b {c: *b}\n---\n...\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		settings, flags := Defaults(), pflag.NewFlagSet("", pflag.ContinueOnError)
		settings.Bind(flags)
		file, err := parseFile("jmsg.yaml", content, flags)
		if err != nil {
			require.ErrorContains(t, err, "jmsg.yaml: ")
		}
		for name, found := range file {
			if settingNamed(flags, name).parse(found.text) != nil {
				return
			}
		}
		require.Positive(t, min(settings.Retention, settings.DeadRetention, settings.SendTimeout))
		require.True(t, settings.MaxMessageBytes > 0 && settings.MaxMessageBytes <= 4<<20 && settings.MaxSpoolBytes >= 0)
	})
}
