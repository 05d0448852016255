package store

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func selectText(t *testing.T, db *gorm.DB, query string) string {
	t.Helper()
	values, err := selectColumn[string](db.WithContext(t.Context()), query)
	require.NoError(t, err)
	return values[0]
}

func TestABadDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for _, dsn := range []string{
		"user:hunter2/db", "user:hunter2@tcp(host)", "user:hunter2@tcp(host)/", "mysql://user:hunter2@host/db",
		"mysql://user:hunter2@tcp(host)/db", "user:hunter2@host:3306/db", "user:hunter2@tcp(host)/db?timeout=hunter2",
	} {
		_, err := OpenMySQL(dsn)
		require.ErrorContains(t, err, "user:password@tcp(host:3306)/database", dsn)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheSessionIgnoresSettingsThatWouldHarmIt(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.MySQL(t)+"?charset=latin1&time_zone='%2B08:00'&sql_mode='ANSI,NO_BACKSLASH_ESCAPES'&autocommit=0&wait_timeout=9999")
	assert.Equal(t, "utf8mb4 +00:00 10 0", selectText(t, s.db,
		"SELECT CONCAT_WS(' ', @@character_set_connection, @@time_zone, @@wait_timeout, INSTR(@@sql_mode, 'ANSI'))"))

	runSQL(t, s, "CREATE TABLE t (n int)")
	require.NoError(t, s.transact(t.Context(), func(tx *gorm.DB) error {
		assert.Equal(t, "0", selectText(t, tx, "SELECT COUNT(*) FROM t"))
		runSQL(t, s, "INSERT INTO t VALUES (1)")
		assert.Equal(t, "1", selectText(t, tx, "SELECT COUNT(*) FROM t"), "a transaction reads what is committed")
		return nil
	}))
}

func TestTextReachesAColumnInThatColumnsCharacterSet(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.MySQL(t))
	runSQL(t, s, "CREATE TABLE t (old varchar(9) CHARACTER SET latin1, new varchar(9) CHARACTER SET utf8mb4)")
	_, err := exec(s.db.WithContext(t.Context()), "INSERT INTO t VALUES (?, ?)", "é", "é📦")
	require.NoError(t, err)
	assert.Equal(t, "E9 C3A9F09F93A6 é", selectText(t, s.db, "SELECT CONCAT_WS(' ', HEX(old), HEX(new), old) FROM t WHERE old = 'É'"))
}

func TestAStoreOutlastsAServerThatIsAwayOrStalls(t *testing.T) {
	t.Parallel()
	proxy, dsn := testrig.ProxyDSN(t, testrig.MySQL(t))
	proxy.Refuse()
	s := openMySQL(t, dsn)
	err := s.Schema.Migrate(t.Context())
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrSchema)
	require.NoError(t, proxy.Heal())

	err = s.db.WithContext(context.Background()).Transaction(func(*gorm.DB) error {
		proxy.Stall()
		return nil
	})
	require.Error(t, err, "a commit that gets no answer ends")
	require.NoError(t, proxy.Heal())
	assert.Empty(t, loadRows(t, s))
}

func TestSQLiteIsDurableAndSharedWithOtherPrograms(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "100% #1 é.db")
	s, err := OpenSQLite(path)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Schema.Migrate(t.Context()))
	assert.FileExists(t, path)
	assert.Equal(t, "wal", selectText(t, s.db, "PRAGMA journal_mode"))
	assert.Equal(t, "2", selectText(t, s.db, "PRAGMA synchronous"))

	admin, err := OpenSQLite(path)
	require.NoError(t, err)
	defer admin.Close()
	require.NoError(t, admin.transact(t.Context(), func(tx *gorm.DB) error {
		_, err := exec(tx, "INSERT INTO QueueSetting (QueueName) VALUES ('q')")
		assert.Empty(t, loadRows(t, s).Queues, "a reader does not wait for a writer")
		return err
	}))
	assert.Len(t, loadRows(t, s).Queues, 1)

	_, err = OpenSQLite(filepath.Join(path, "below", "a", "file"))
	assert.ErrorContains(t, err, path)
}
