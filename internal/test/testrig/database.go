package testrig

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	_ "github.com/go-sql-driver/mysql" // registers the driver
)

// DatabaseOptions changes a private MySQL from its defaults, which are durable.
type DatabaseOptions struct {
	// Relaxed syncs nothing and keeps no binary log, so a kill may lose commits.
	Relaxed bool
	// Flags are added to the server's command line.
	Flags []string
}

// Database is a private MySQL or MariaDB server on loopback. It keeps its port
// and its data across Stop, Kill and Start.
type Database struct {
	Process
	// Addr is the server's host and port.
	Addr string

	programs programs
}

var relaxedFlags = []string{
	"--skip-log-bin",
	"--innodb-flush-log-at-trx-commit=0",
	"--innodb-doublewrite=0",
	"--innodb-flush-method=nosync",
	"--performance-schema=OFF",
	// These halve the cost of creating a test's tables.
	"--innodb-file-per-table=0",
	"--innodb-stats-persistent=0",
	"--loose-innodb-log-writer-threads=0",
}

// bootSQL runs at every start.
const bootSQL = `CREATE DATABASE IF NOT EXISTS jmsg;
CREATE USER IF NOT EXISTS '` + User + `'@'127.0.0.1' IDENTIFIED BY '` + Password + `';
GRANT ALL ON *.* TO '` + User + `'@'127.0.0.1' WITH GRANT OPTION;
`

// StartDatabase starts a server with one empty database. Close it when done.
func StartDatabase(options DatabaseOptions) (*Database, error) {
	found, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "jmsg-mysql-")
	if err != nil {
		return nil, err
	}
	port := FreePort()
	d := &Database{Addr: loopback(port), programs: found}
	d.Dir = dir
	d.LogFile = d.path("output.log")
	d.Command = d.command(port, options)
	d.Ready = func() error { return execSQL(d.DSN(), "DO 1") }

	if err = d.Wipe(); err == nil {
		err = d.Start()
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Database) command(port int, options DatabaseOptions) []string {
	command := append([]string{d.programs.mysqld}, d.dataFlags()...)
	command = append(command,
		"--bind-address=127.0.0.1",
		"--port="+strconv.Itoa(port),
		"--socket="+d.path("socket"),
		"--pid-file="+d.path("pid"),
		"--init-file="+d.path("boot.sql"),
		"--loose-mysqlx=OFF",
		"--skip-name-resolve",
		"--max-connections=1000",
	)
	if options.Relaxed {
		command = append(command, relaxedFlags...)
	}
	return append(command, options.Flags...)
}

// dataFlags are what both the server and its initializer need.
func (d *Database) dataFlags() []string {
	flags := []string{"--no-defaults", "--datadir=" + d.path("data"), "--tmpdir=" + d.Dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

// DSN opens the database that the server starts with.
func (d *Database) DSN() string { return fmt.Sprintf("%s:%s@tcp(%s)/jmsg", User, Password, d.Addr) }

// Wipe kills the server and empties it. After the next Start it is as new.
func (d *Database) Wipe() error {
	d.Kill()
	if err := os.RemoveAll(d.path("data")); err != nil {
		return err
	}
	if err := writeFiles(d.Dir, map[string]string{"boot.sql": bootSQL}); err != nil {
		return err
	}
	initialize := exec.Command(d.programs.mysqld, append(d.dataFlags(), "--initialize-insecure")...)
	if d.programs.installDB != "" {
		initialize = exec.Command(d.programs.installDB, append(d.dataFlags(), "--skip-test-db")...)
	}
	_, err := output(initialize)
	return err
}

// Close kills the server and removes its files.
func (d *Database) Close() {
	d.Kill()
	_ = os.RemoveAll(d.Dir)
}

func (d *Database) path(name string) string { return filepath.Join(d.Dir, name) }

// execSQL runs one statement on a connection of its own.
func execSQL(dsn, statement string) error {
	db, err := sql.Open("mysql", dsn+"?timeout=10s&readTimeout=1m")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}
