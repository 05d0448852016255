package main

import (
	"database/sql"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runCommand(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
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
