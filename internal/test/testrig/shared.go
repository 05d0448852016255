package testrig

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// The variables by which cmd/withservers tells tests about the servers.
const (
	envServers    = "JMSG_TEST_SERVERS"
	envAMQP       = "JMSG_TEST_AMQP_URL"
	envManagement = "JMSG_TEST_MANAGEMENT_URL"
	envMySQL      = "JMSG_TEST_MYSQL_DSN"
	envStrict     = "JMSG_TEST_STRICT"
	envFull       = "JMSG_TEST_FULL"
)

// SharedEnv is the environment that makes tests share these servers, and fail
// where they would otherwise skip.
func SharedEnv(rabbit *Rabbit, database *Database) []string {
	return []string{
		envAMQP + "=" + rabbit.URL(),
		envManagement + "=" + string(rabbit.Management),
		envMySQL + "=" + database.DSN(),
		envStrict + "=1",
	}
}

// HasShared reports whether there are shared servers.
func HasShared() bool { return os.Getenv(envAMQP) != "" && os.Getenv(envMySQL) != "" }

// Missing ends a test that lacks something, such as "RabbitMQ" or "Chromium".
// It is a skip under plain go test, and a failure under make test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv(envStrict) != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("needs %s: run make test", what)
}

// Full reports whether JMSG_TEST_FULL asks for tests at their full size and length.
func Full() bool { return os.Getenv(envFull) != "" }

// Slow leaves a test that takes long and rarely fails to make test-full.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow: run make test-full")
	}
}

// AMQP is the URL of a new virtual host on the shared broker, deleted after the test.
func AMQP(t testing.TB) string {
	t.Helper()
	management, name := SharedManagement(t), freshName()
	must(t, management.AddVHost(name))
	t.Cleanup(func() { must(t, management.DeleteVHost(name)) })
	return os.Getenv(envAMQP) + name
}

// SharedManagement is the HTTP API of the shared broker.
func SharedManagement(t testing.TB) Management {
	t.Helper()
	return Management(need(t, envManagement, "RabbitMQ"))
}

// MySQL is the DSN of a new, empty database on the shared server, dropped after
// the test. It has no parameters, and its user may do everything.
func MySQL(t testing.TB) string {
	t.Helper()
	shared, name := need(t, envMySQL, "MySQL"), freshName()
	must(t, execSQL(shared, "CREATE DATABASE "+name))
	t.Cleanup(func() { must(t, execSQL(shared, "DROP DATABASE IF EXISTS "+name)) })
	return shared[:strings.LastIndex(shared, "/")+1] + name
}

// PrivateRabbit starts a broker for this test alone. That costs seconds of CPU, so the test is Slow.
func PrivateRabbit(t testing.TB, options RabbitOptions) *Rabbit {
	t.Helper()
	Slow(t)
	need(t, envAMQP, "RabbitMQ")
	rabbit, err := StartRabbit(options)
	must(t, err)
	t.Cleanup(rabbit.Close)
	return rabbit
}

// PrivateDatabase starts a MySQL for this test alone. That costs seconds of CPU, so the test is Slow.
func PrivateDatabase(t testing.TB, options DatabaseOptions) *Database {
	t.Helper()
	Slow(t)
	need(t, envMySQL, "MySQL")
	database, err := StartDatabase(options)
	must(t, err)
	t.Cleanup(database.Close)
	return database
}

func need(t testing.TB, variable, what string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Missing(t, what)
	}
	return value
}

func freshName() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
