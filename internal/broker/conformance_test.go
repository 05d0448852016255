package broker_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestAMessageArrivesAsItWasSent(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		r := f.read(10)
		for _, c := range []struct {
			message   model.Message
			maybeSeen bool
		}{
			{message: model.Message{
				Name: "ORDER", Body: []byte{0, 0xff, 0xfe}, ContentType: "image/png", ContentEncoding: "gzip", OrderKey: "k",
				Meta: map[string]string{"tenant": "ü"}, TraceParent: "00-ab", TraceState: "a=b",
				DeliverAt: time.Now().UTC().Add(time.Hour).Truncate(time.Microsecond),
			}},
			{message: model.Message{Name: "order"}},
			{model.Message{Name: "order", Body: []byte("keyed"), IdempotencyKey: "1"}, true},
			{model.Message{Name: "order", Body: []byte("spooled"), Resent: true}, true},
		} {
			sent := prepared(f, c.message)
			require.NoError(f, f.Publish(f.Context(), sent))
			got := ackAll(r.take(1))[0]
			assert.Equal(f, string(sent.Body), string(got.Body))
			got.Body = sent.Body
			assert.Equal(f, *sent, got.Message)
			assert.Equal(f, c.maybeSeen, got.MaybeSeen)
			assert.NoError(f, got.Flaw)
		}
	})
}

func TestAnUnboundNameIsUnknownAndHarmsNoOther(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		errs := f.PublishBatch(f.Context(), []*model.Message{prepared(f, model.Message{Name: "nobody"}), prepared(f, model.Message{Name: "order"})})
		require.ErrorIs(f, errs[0], model.ErrUnknownMessage)
		require.NoError(f, errs[1])

		for range 2 {
			require.NoError(f, f.Unbind(f.Context(), entry("order", plain)))
		}
		require.ErrorIs(f, f.Publish(f.Context(), prepared(f, model.Message{Name: "order"})), model.ErrUnknownMessage)
		f.awaitDepth(1, 0)
		exists, err := f.HasQueue(f.Context(), plain)
		require.NoError(f, err)
		assert.True(f, exists)
		exists, err = f.HasQueue(f.Context(), twin)
		require.NoError(f, err)
		assert.False(f, exists)
	})
}

func TestPrefetchBoundsWhatIsInHandAndALoneAckGoesAtOnce(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		f.send(0, 10)
		r := f.read(4)
		held := r.take(4)
		f.awaitDepth(6, 1)
		require.Empty(f, r.received)

		held[2].Ack()
		assert.Equal(f, []int{4}, numbersOf(r.take(1)))
		f.awaitDepth(5, 1)
	})
}

func TestOnlyUnacknowledgedMessagesComeBackAfterAClose(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		f.send(0, 300)
		r := f.read(300)
		held := r.take(300)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		ackAll(held[20:])
		require.NoError(f, f.Close())
		require.ErrorIs(f, await(f.T, r.ended), model.ErrClosed)
		require.ErrorIs(f, f.Err(), model.ErrClosed)
		ackAll(held[:20]) // too late

		f.connect()
		f.awaitDepth(20, 0)
		f.send(300, 301)
		again := f.read(300).take(21)
		assert.Equal(f, append(slices.Sorted(slices.Values(numbersOf(held[:20]))), 300), numbersOf(again))
		for i, m := range again {
			assert.Equal(f, i < 20, m.MaybeSeen, "message %s", m.Body)
		}
	})
}

func TestLeavingWaitsForTheAcks(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		f.send(0, 8)
		r := f.read(5)
		held := r.take(5)
		r.stop()
		ackAll(held[1:])
		select {
		case err := <-r.ended:
			require.FailNow(f, "Consume returned with a message in hand", "%v", err)
		case <-time.After(100 * time.Millisecond):
		}
		held[0].Ack()
		require.NoError(f, await(f.T, r.ended))
		require.Empty(f, r.received)
		f.awaitDepth(3, 0)
	})
}

func TestCloseEndsTheWaitForAcks(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		f.send(0, 2)
		r := f.read(5)
		r.take(2)[0].Ack()
		r.stop()
		require.NoError(f, f.Close())
		require.NoError(f, await(f.T, r.ended))
		require.ErrorIs(f, await(f.T, f.read(1).ended), model.ErrClosed)
		f.connect()
		assert.Equal(f, []int{1}, numbersOf(f.read(5).take(1)))
	})
}

// consumeSome leaves after exactly count messages, which it acknowledges in one burst.
func (f *fixture) consumeSome(count, prefetch int, beforeLeaving ...func([]int)) []int {
	ctx, stop := context.WithTimeout(f.Context(), patience)
	defer stop()
	var taken []model.Received
	assert.NoError(f, f.Consume(ctx, f.source, prefetch, func(m model.Received) {
		if taken = append(taken, m); len(taken) == count {
			for _, tell := range beforeLeaving {
				tell(numbersOf(taken))
			}
			stop()
			ackAll(taken)
		}
	}))
	return numbersOf(taken)
}

func TestLeavingAgainAndAgainLosesAndRepeatsNothing(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		f.send(0, 1500)
		var got []int
		for round := range 10 {
			got = append(got, f.consumeSome(150, 150+round*20)...)
		}
		slices.Sort(got)
		assert.Equal(f, numbers(0, 1500), got)
		f.awaitDepth(0, 0)
	})
}

func TestATwinKeepsItsOrderFromReaderToReader(t *testing.T) {
	onBoth(t, twin, func(f *fixture) {
		f.send(0, 900)
		turns := make(chan []int, 6)
		var readers sync.WaitGroup
		defer readers.Wait()
		for range 6 {
			readers.Go(func() { f.consumeSome(150, model.OrderedPrefetch, func(taken []int) { turns <- taken }) })
		}
		var got []int
		for range 6 {
			got = append(got, await(f.T, turns)...)
		}
		assert.Equal(f, numbers(0, 900), got)
	})
}

func TestLargeBodiesAllArriveAfterTheReaderWasHeldUp(t *testing.T) {
	onBoth(t, plain, func(f *fixture) {
		const count = 4
		for range count {
			require.NoError(f, f.Publish(f.Context(), prepared(f, model.Message{Name: "order", Body: make([]byte, 3<<20)})))
		}
		ctx, stop := context.WithCancel(f.Context())
		r := &reader{t: f.T, received: make(chan model.Received), stop: stop, ended: make(chan error, 1)}
		go func() { r.ended <- f.Consume(ctx, plain, count, func(m model.Received) { r.received <- m }) }()
		assert.NotContains(f, maybeSeen(ackAll(r.take(count))), true)
		r.leave()
	})
}
