package broker_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/broker/embedded"
	"github.com/jmsg-relay/jmsg/model"
)

func maybeSeen(messages []model.Received) (marks []bool) {
	for _, m := range messages {
		marks = append(marks, m.MaybeSeen)
	}
	return marks
}

func TestEmbeddedMarksOnlyWhatWasInHandAtACrash(t *testing.T) {
	t.Parallel()
	dir, copied := t.TempDir(), t.TempDir()
	f := onStore(t, openStore(t, filepath.Join(dir, "jmsg.db")), plain)
	f.send(0, 4)
	f.read(2).take(2)

	// The files of an open database are what a killed process leaves.
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	after := onStore(t, openStore(t, filepath.Join(copied, "jmsg.db")), plain).read(10).take(4)
	assert.Equal(t, numbers(0, 4), numbersOf(after))
	assert.Equal(t, []bool{true, true, false, false}, maybeSeen(after))
}

func TestEmbeddedDoesNotMarkWhatWasReadAheadAndGivenBack(t *testing.T) {
	t.Parallel()
	f := onEmbedded(t, plain)
	f.send(0, 4)
	f.consumeSome(2, 10)
	require.NoError(t, f.Close())
	f.connect()
	assert.Equal(t, []bool{false, false}, maybeSeen(f.read(10).take(2)))
}

func TestEmbeddedDoesNotMarkNewMessagesInAQueueThatWasEmptied(t *testing.T) {
	t.Parallel()
	f := onEmbedded(t, plain)
	f.send(0, 2)
	f.consumeSome(2, 10)
	for range 2 {
		require.NoError(t, f.Close())
		f.connect()
		f.send(0, 1)
	}
	assert.Equal(t, []bool{false, false}, maybeSeen(f.read(10).take(2)))
}

func TestEmbeddedRefusesSendsAndKeepsAcksWhileTheStoreFails(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "jmsg.db")
	f := onStore(t, openStore(t, path), plain)
	db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(path)+"?_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	defer db.Close()
	f.send(0, 2)
	r := f.read(1)
	first := r.take(1)

	_, err = db.ExecContext(t.Context(), "ALTER TABLE jmsg_queued RENAME TO away")
	require.NoError(t, err)
	ackAll(first)
	require.ErrorIs(t, f.Publish(t.Context(), prepared(t, model.Message{Name: "order"})), model.ErrUnavailable)
	require.ErrorIs(t, f.Err(), model.ErrUnavailable)

	_, err = db.ExecContext(t.Context(), "ALTER TABLE away RENAME TO jmsg_queued")
	require.NoError(t, err)
	assert.Equal(t, []int{1}, numbersOf(ackAll(r.take(1))))
	r.leave()
	require.NoError(t, f.Close())
	f.connect()
	f.awaitDepth(0, 0)
}

// BenchmarkEmbedded has 64 senders of 1 KiB per core, and a reader that acknowledges at once.
func BenchmarkEmbedded(b *testing.B) {
	queues, err := embedded.Open(b.Context(), openStore(b, filepath.Join(b.TempDir(), "jmsg.db")).Queues)
	require.NoError(b, err)
	defer queues.Close()
	require.NoError(b, queues.Bind(b.Context(), entry("order", plain)))
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	ended, left := make(chan error), b.N
	go func() {
		ended <- queues.Consume(ctx, plain, 512, func(m model.Received) {
			m.Ack()
			if left--; left == 0 {
				stop()
			}
		})
	}()
	message := prepared(b, model.Message{Name: "order", Body: make([]byte, 1024)})
	b.SetParallelism(64)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			assert.NoError(b, queues.Publish(b.Context(), message))
		}
	})
	require.NoError(b, <-ended)
}
