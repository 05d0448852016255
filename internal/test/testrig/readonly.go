package testrig

import "testing"

// SwitchableDatabase is a private server that a test can make read-only.
type SwitchableDatabase struct {
	*Database
	t testing.TB
}

// NewSwitchableDatabase takes from the user of the DSN the privilege to write on a read-only server.
func NewSwitchableDatabase(t testing.TB) SwitchableDatabase {
	t.Helper()
	d := SwitchableDatabase{PrivateDatabase(t, DatabaseOptions{Relaxed: true}), t}
	must(t, execSQL(d.DSN(), "CREATE USER 'admin'@'127.0.0.1' IDENTIFIED BY '"+Password+"'"))
	must(t, execSQL(d.DSN(), "GRANT ALL ON *.* TO 'admin'@'127.0.0.1' WITH GRANT OPTION"))
	const user = "'" + User + "'@'127.0.0.1'"
	d.AsAdmin("REVOKE ALL PRIVILEGES, GRANT OPTION FROM " + user)
	d.AsAdmin("GRANT ALL ON `%`.* TO " + user)
	return d
}

// AsAdmin runs a statement with all privileges.
func (d SwitchableDatabase) AsAdmin(statement string) {
	d.t.Helper()
	must(d.t, execSQL("admin:"+Password+"@tcp("+d.Addr+")/jmsg", statement))
}

// SetReadOnly turns the server's read_only on or off.
func (d SwitchableDatabase) SetReadOnly(on bool) {
	d.t.Helper()
	value := "OFF"
	if on {
		value = "ON"
	}
	d.AsAdmin("SET GLOBAL read_only = " + value)
}
