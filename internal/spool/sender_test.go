package spool

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

var (
	errAway    = publish.Unavailable("away")
	errRefused = publish.Unavailable("%w", publish.ErrRefused)
)

// script is a broker whose answers the test decides. The client's tests use a real one.
type script struct {
	mu sync.Mutex
	// errs holds the answers by name; that of "" is for all.
	errs    map[string]error
	offered int
	taken   []model.Message
	// afterBatch, if set, runs before a batch is answered.
	afterBatch func()
}

func (b *script) set(name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.errs[name] = err
}

func (b *script) seen() (offered int, taken []model.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.offered, slices.Clone(b.taken)
}

func (b *script) Ping(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.errs[""]
}

func (b *script) Publish(_ context.Context, m *model.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offered++
	for _, name := range []string{"", m.Name} {
		if b.errs[name] != nil {
			return b.errs[name]
		}
	}
	b.taken = append(b.taken, *m)
	return nil
}

func (b *script) PublishBatch(ctx context.Context, messages []*model.Message) (errs []error) {
	for _, m := range messages {
		errs = append(errs, b.Publish(ctx, m))
	}
	if b.afterBatch != nil {
		b.afterBatch()
	}
	return errs
}

// withSender runs a test on a fake clock, so that resends happen only when it sleeps.
func withSender(t *testing.T, options Options, test func(*testing.T, *Sender, *script)) {
	options.Dir, options.Logger = t.TempDir(), quiet
	synctest.Test(t, func(t *testing.T) {
		broker := &script{errs: map[string]error{}}
		s, err := NewSender(broker, options)
		require.NoError(t, err)
		defer s.Close(context.Background())
		synctest.Wait()
		test(t, s, broker)
	})
}

func tick() {
	time.Sleep(DefaultResendInterval)
	synctest.Wait()
}

func requireTaken(t *testing.T, broker *script, want ...*model.Message) {
	t.Helper()
	synctest.Wait()
	_, taken := broker.seen()
	require.Len(t, taken, len(want))
	for i, m := range want {
		require.Equal(t, m.ID, taken[i].ID, "at %d", i)
	}
}

var roomy = Options{MaxBytes: DefaultMaxBytes}

func TestWhileTheBrokerIsAwaySendsGoStraightToDisk(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
		broker.set("", errAway)
		sent := []*model.Message{message("a", "", 1), message("b", "k", 1), message("a", "", 1)}
		for _, m := range sent {
			require.Equal(t, Result{Spooled: true}, s.Send(t.Context(), m))
		}
		tick()
		offered, _ := broker.seen()
		require.Equal(t, 1, offered)
		require.NoError(t, s.Ready(t.Context()))

		broker.set("", nil)
		tick()
		requireTaken(t, broker, sent...)
		_, taken := broker.seen()
		require.True(t, taken[0].Resent)
		require.Equal(t, Result{}, s.Send(t.Context(), message("b", "k", 1)))
		require.Equal(t, Stats{Queued: 1, Spooled: 3, Resent: 3}, s.Stats())
	})
}

func TestAnOrderKeyNeverOvertakesTheSpool(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
		broker.set("full", errRefused)
		first, second, free := message("full", "k", 1), message("a", "k", 1), message("a", "", 1)
		require.Equal(t, Result{Spooled: true}, s.Send(t.Context(), first))
		require.Equal(t, []Result{{Spooled: true}, {}}, s.SendBatch(t.Context(), []*model.Message{second, free}))
		tick()
		requireTaken(t, broker, free)
		broker.set("full", nil)
		tick()
		requireTaken(t, broker, free, first, second)
	})
}

func TestSendsBehindARefusedOrderKeyShareAFile(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
		broker.set("full", errRefused)
		sent := []*model.Message{message("full", "k", 1)}
		for range 10 {
			sent = append(sent, message("a", "k", 1))
		}
		for _, m := range sent {
			require.Equal(t, Result{Spooled: true}, s.Send(t.Context(), m))
			tick()
		}
		files, _ := segmentFiles(t, s.options.Dir)
		require.Len(t, files, 2, "a file that is read takes no more appends")
		broker.set("full", nil)
		tick()
		requireTaken(t, broker, sent...)
	})
}

func TestAnUnknownNameIsKeptReportedRetriedAndBlocksNoOther(t *testing.T) {
	withSender(t, Options{MaxBytes: 400_000}, func(t *testing.T, s *Sender, broker *script) {
		broker.set("", errAway)
		var known, unknown []*model.Message
		for range 30 {
			unknown, known = append(unknown, message("new", "k", 10)), append(known, message("a", "k", 10_000))
			s.SendBatch(t.Context(), []*model.Message{unknown[len(unknown)-1], known[len(known)-1]})
		}
		broker.set("new", model.ErrUnknownMessage)
		broker.set("", nil)
		time.Sleep(bindingGrace)
		tick()
		requireTaken(t, broker, known...)
		require.Equal(t, []Held{{"new", "unknown message name"}}, s.Stats().Held)
		_, size := segmentFiles(t, s.options.Dir)
		require.Less(t, size, int64(3000), "what stays pins no space")

		before, _ := broker.seen()
		tick()
		after, _ := broker.seen()
		require.Equal(t, before+1, after, "one entry probes for the name")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorContains(t, s.Flush(ctx), `30 messages are still in the spool ("new" is held`)

		broker.set("new", nil)
		require.NoError(t, s.Flush(t.Context()))
		requireTaken(t, broker, append(known, unknown...)...)
		require.Empty(t, s.Stats().Held)
	})
}

func TestAHeldNameIsRetriedWhileAppendsNeverStop(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
		broker.afterBatch = func() {
			time.Sleep(DefaultResendInterval / 4)
			s.Send(t.Context(), message("a", "k", 1))
		}
		broker.set("", errAway)
		s.SendBatch(t.Context(), []*model.Message{message("new", "", 1), message("a", "k", 1)})
		broker.set("new", model.ErrUnknownMessage)
		broker.set("", nil)
		time.Sleep(2 * DefaultResendInterval)
		broker.set("new", nil)
		time.Sleep(10 * DefaultResendInterval)
		_, taken := broker.seen()
		require.True(t, slices.ContainsFunc(taken, func(m model.Message) bool { return m.Name == "new" }))
	})
}

func TestANodeSpoolsKnownNamesAndNeverAnOrderKey(t *testing.T) {
	options := Options{MaxBytes: DefaultMaxBytes, NeverSpoolOrdered: true, Known: func(name string) bool { return name == "known" }}
	withSender(t, options, func(t *testing.T, s *Sender, broker *script) {
		broker.set("known", model.ErrUnknownMessage)
		broker.set("typo", model.ErrUnknownMessage)
		results := s.SendBatch(t.Context(), []*model.Message{message("known", "", 1), message("known", "k", 1), message("typo", "", 1)})
		require.Equal(t, Result{Spooled: true}, results[0])
		require.Equal(t, model.CodeUnavailable, model.CodeOf(results[1].Err))
		require.Equal(t, model.CodeUnknownMessage, model.CodeOf(results[2].Err))
		require.False(t, results[1].Spooled || results[2].Spooled)
	})
}

func TestAKnownNameWithoutItsQueueIsNotOvertakenByItsOrderKey(t *testing.T) {
	options := Options{NeverSpoolOrdered: true, Known: func(name string) bool { return name != "typo" }}
	withSender(t, options, func(t *testing.T, s *Sender, broker *script) {
		broker.set("made", model.ErrUnknownMessage)
		broker.set("typo", model.ErrUnknownMessage)
		sent := []*model.Message{message("made", "k", 1), message("paid", "k", 1), message("typo", "other", 1), message("paid", "other", 1)}
		results := s.SendBatch(t.Context(), sent)
		require.ErrorIs(t, results[1].Err, publish.ErrRefused)
		requireTaken(t, broker, sent[3])
	})
}

func TestASpoolKeepsAKeysOrderWhileItsNamesAreBoundOneByOne(t *testing.T) {
	// What goes first widens the window, until both names are in one.
	for ahead := range 5 {
		withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
			broker.set("", errAway)
			var sent []*model.Message
			for range ahead {
				sent = append(sent, message("paid", "k", 1))
			}
			if ahead == 0 { // the name is then held already when its key's entry comes
				sent = append(sent, message("made", "", 1))
			}
			sent = append(sent, message("made", "k", 1), message("paid", "k", 1))
			s.SendBatch(t.Context(), sent)
			time.Sleep(2 * bindingGrace)
			broker.set("made", model.ErrUnknownMessage)
			broker.set("", nil)
			time.Sleep(bindingGrace / 2)
			broker.set("made", nil)
			require.NoError(t, s.Flush(t.Context()))
			requireTaken(t, broker, sent...)
		})
	}
}

func TestAnOutageEndsAlsoWithNothingToResend(t *testing.T) {
	withSender(t, Options{MaxBytes: 100}, func(t *testing.T, s *Sender, broker *script) {
		broker.set("", errAway)
		require.Equal(t, model.CodeSpoolFull, model.CodeOf(s.Send(t.Context(), message("a", "", 200)).Err))
		broker.set("", nil)
		tick()
		require.Equal(t, Result{}, s.Send(t.Context(), message("a", "", 200)))
	})
}

func TestWithoutASpoolAFailedSendIsAnError(t *testing.T) {
	withSender(t, Options{}, func(t *testing.T, s *Sender, broker *script) {
		broker.set("", errAway)
		require.Equal(t, Result{Err: errAway}, s.Send(t.Context(), message("a", "", 1)))
		require.ErrorIs(t, s.Ready(t.Context()), model.ErrUnavailable)
		broker.set("", nil)
		require.Equal(t, Result{}, s.Send(t.Context(), message("a", "", 1)))
		require.NoError(t, s.Flush(t.Context()))
	})
}

func TestTheSendLogHasALineForEachSendAndAFileForEachDay(t *testing.T) {
	dir := t.TempDir()
	withSender(t, Options{SendLogDir: dir}, func(t *testing.T, s *Sender, broker *script) {
		m := message("a", "k", 5)
		s.Send(t.Context(), m)
		time.Sleep(24 * time.Hour)
		broker.set("", errAway)
		s.Send(t.Context(), m)
		for day, rest := range map[string]string{"2000-01-01": `"queued"`, "2000-01-02": `"failed","code":"unavailable","error":"away"`} {
			text, err := os.ReadFile(filepath.Join(dir, "send-"+day+".jsonl"))
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(text), "\n"))
			require.JSONEq(t, `{"at":"`+day+`T00:00:00Z","id":"`+m.ID.String()+`","name":"a","size":5,"orderKey":"k","status":`+rest+`}`, string(text))
		}
	})
}

func TestCloseObeysItsContextOnAHungDisk(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, broker *script) {
		answer := make(chan struct{})
		s.spool.sync = func(*os.File) error { <-answer; return nil }
		broker.set("", errAway)
		ctx, cancel := context.WithTimeout(t.Context(), DefaultResendInterval/10)
		defer cancel()
		require.ErrorIs(t, s.Send(ctx, message("a", "", 1)).Err, context.DeadlineExceeded)

		start := time.Now()
		require.ErrorContains(t, s.Close(ctx), "without waiting for the disk")
		require.Equal(t, closeGrace, time.Since(start))
		_, err := Open(s.options.Dir, DefaultMaxBytes, quiet)
		require.ErrorIs(t, err, model.ErrConflict, "a write is still under way")
		close(answer)
		synctest.Wait()
		require.Len(t, idsIn(t, open(t, s.options.Dir, DefaultMaxBytes)), 1)
	})
}

func TestCloseFreesTheFolderAlsoPastItsContext(t *testing.T) {
	withSender(t, roomy, func(t *testing.T, s *Sender, _ *script) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_ = s.Close(ctx) // it may or may not see the resender end first
		require.Empty(t, idsIn(t, open(t, s.options.Dir, DefaultMaxBytes)))
	})
}

func TestAHungSendLogHoldsUpNoSendAndNoClose(t *testing.T) {
	s, err := NewSender(&script{}, Options{SendLogDir: t.TempDir(), Logger: quiet})
	require.NoError(t, err)
	require.NoError(t, s.log.file.Close())
	disk, file, err := os.Pipe()
	require.NoError(t, err)
	defer disk.Close()
	s.log.file = file

	batch := slices.Repeat([]*model.Message{message(strings.Repeat("a", 200), "", 1)}, 1000) // more than a pipe holds
	for range 30 {
		require.Equal(t, Result{}, s.SendBatch(t.Context(), batch)[0])
	}
	require.Len(t, s.log.next.lines, maxStalledLines)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, s.Close(ctx), context.DeadlineExceeded)
}

func TestARefusalStaysOneWhenTheSpoolIsFull(t *testing.T) {
	withSender(t, Options{MaxBytes: 100}, func(t *testing.T, s *Sender, broker *script) {
		broker.set("full", errRefused)
		err := s.Send(t.Context(), message("full", "", 200)).Err
		require.Equal(t, model.CodeSpoolFull, model.CodeOf(err))
		require.ErrorIs(t, err, publish.ErrRefused)
	})
}
