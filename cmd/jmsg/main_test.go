package main

import (
	"database/sql"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runCommand(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand(args)
	root.SetOut(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestTheDemoShowsARetryAlsoWhenItsPortIsTaken(t *testing.T) {
	// If this fails, something else has taken the port, which is as good.
	if taken, err := net.Listen("tcp", "127.0.0.1:7480"); err == nil {
		defer taken.Close()
	}
	t.Setenv("JMSG_MYSQL_DSN", "the demo must not read this")
	out, err := runCommand(t, "demo", "--exit")
	require.NoError(t, err)
	for _, line := range []string{`billing +attempt 1 +200 +delivered`, `shipping +attempt 1 +500 +failed`, `shipping +attempt 2 +200 +delivered`, `curl .*/v1/send/order.created`} {
		assert.Regexp(t, line, out)
	}
}

func TestAMistypedCommandSaysWhatToChange(t *testing.T) {
	for line, advice := range map[string]string{
		"serve --migrate false":                     "--name=value",
		"check --mysql-dsn user:half secret@tcp()/": "--name=value",
		"demo --listen :0":                          "use jmsg serve",
	} {
		_, err := runCommand(t, strings.Fields(line)...)
		require.ErrorContains(t, err, advice)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestNoFlagDropsARepeat(t *testing.T) {
	t.Chdir(t.TempDir())
	const node = " --url http://127.0.0.1:1"
	for line, flag := range map[string]string{
		"serve --admin-token hush --listen=no --admin-token=hush2": "--admin-token",
		"check --config a.yaml --config b.yaml":                    "--config",
		"migrate --print --print=false":                            "--print",
		"spool drop folder --name a --name b":                      "--name",
		"send order -f a --file b" + node:                          "--file",
		"cancel --name a --name b --name a" + node:                 "--name",
		"tail --once -n1 -n 2" + node:                              "--limit",
		"task --token hush list --token hush2" + node:              "--token",
		"--url http://127.0.0.1:2 status" + node:                   "--url",
	} {
		_, err := runCommand(t, strings.Fields(line)...)
		require.ErrorContains(t, err, flag+" is given more than once", line)
		assert.NotContains(t, err.Error(), "hush")
	}
	for line, want := range map[string]string{
		"check --data-dir a --data-dir=a --json --json=true":            "there is no jmsg.db",
		"check --deny-networks 10.0.0.0/8 --deny-networks 11.0.0.0/8":   "there is no jmsg.db",
		"send order {} --meta a=1 --meta b=2" + node:                    "no answer from",
		"send --key a" + node + " -- order --key=b":                     "no answer from",
		"token create a --role sender --messages a --messages b" + node: "no answer from",
	} {
		_, err := runCommand(t, strings.Fields(line)...)
		assert.ErrorContains(t, err, want, line)
	}
	out, err := runCommand(t, cobra.ShellCompRequestCmd, "serve", "--node", "a", "--lis")
	require.NoError(t, err)
	assert.Contains(t, out, "--listen")
}

func TestMigrateAndCheck(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	t.Setenv("JMSG_DATA_DIR", dir)
	_, err := runCommand(t, "check")
	require.ErrorContains(t, err, "there is no jmsg.db")
	out, err := runCommand(t, "migrate", "--print")
	require.NoError(t, err)
	assert.Contains(t, out, "CREATE TABLE")
	assert.NoDirExists(t, dir, "neither changes anything")

	for _, want := range []string{"now up to date", "already"} {
		out, err = runCommand(t, "migrate")
		require.NoError(t, err)
		assert.Contains(t, out, want)
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "jmsg.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('Order', 'shop'); INSERT INTO QueueSetting (QueueName, Nodes) VALUES ('shop.default', ?)", "\x1b[2J")
	require.NoError(t, err)
	out, err = runCommand(t, "check")
	require.NoError(t, err)
	assert.Regexp(t, `jmsg +order +shop.default`, out)
	assert.NotContains(t, out, "\x1b")

	_, err = db.Exec("INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES ('order', 'ftp://host')")
	require.NoError(t, err)
	out, err = runCommand(t, "check")
	require.Error(t, err)
	assert.Regexp(t, `MessageConsumersConfig +1 +URL must look like`, out)
}
