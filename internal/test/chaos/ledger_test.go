package main

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func accepted(l *ledger, r *route, orderKey string) (int, model.ID) {
	n, id := l.open(r, orderKey), model.NewID()
	l.accept(n, id, false)
	return n, id
}

func TestAMessageIsLostUntilEveryConsumerHasIt(t *testing.T) {
	l := newLedger()
	n, id := accepted(l, routeFanOut, "")
	l.refuse(l.open(routePlain, ""), false)
	for _, consumer := range []string{"first", "first", "second"} {
		l.receive(n, consumer, id)
	}
	counts := l.tally(mark{}, l.mark())
	require.Equal(t, [3]int{1, 1, 1}, [3]int{counts.accepted, counts.lost, counts.repeated})
	left, _ := l.unsettled(l.mark())
	require.Equal(t, 1, left)

	l.receive(n, consumerMoody, id)
	counts = l.tally(mark{}, l.mark())
	require.Equal(t, [3]int{1, 0, 1}, [3]int{counts.delivered, counts.lost, counts.repeated})
	left, _ = l.unsettled(l.mark())
	require.Zero(t, left)
	require.Empty(t, l.takeFlaws())
}

// A dead node's leases lapse when the next fault's messages are already being sent.
func TestALateRepeatCountsForTheFaultOfItsMessage(t *testing.T) {
	l := newLedger()
	n, id := accepted(l, routeKeyed, "")
	l.receive(n, "keyed", id)
	between := l.mark()
	later, laterID := accepted(l, routePlain, "")
	l.receive(later, "plain", laterID)
	l.receive(n, "keyed", id)

	first := l.tally(mark{}, between)
	require.Equal(t, [2]int{1, 1}, [2]int{first.repeated, first.keyedRepeats})
	require.Contains(t, first.firstRepeat, id.String())
	require.Equal(t, tally{accepted: 1, delivered: 1}, l.tally(between, l.mark()))
}

func TestOrderIsJudgedPerKeyAmongAcceptedMessages(t *testing.T) {
	for name, test := range map[string]struct {
		receipts   []int
		misordered int
	}{
		"in order":                 {[]int{0, 1, 2, 3}, 0},
		"another key first":        {[]int{3, 0, 2}, 0},
		"a refused one comes late": {[]int{0, 2, 1}, 0},
		"a repeat of the latest":   {[]int{0, 0, 2, 2}, 0},
		"overtaken":                {[]int{2, 0}, 1},
		"a late repeat":            {[]int{0, 2, 0}, 1},
	} {
		l := newLedger()
		accepted(l, routeOrdered, "a")
		l.refuse(l.open(routeOrdered, "a"), false)
		accepted(l, routeOrdered, "a")
		accepted(l, routeOrdered, "b")
		for _, n := range test.receipts {
			l.receive(n, consumerOrdered, l.entries[n].id)
		}
		require.Equal(t, test.misordered, l.tally(mark{}, l.mark()).misordered, name)
	}
}

func TestFalseReceiptsAreFlaws(t *testing.T) {
	l := newLedger()
	n, id := accepted(l, routePlain, "")
	l.receive(n, "plain", model.NewID())
	l.receive(n, "first", id)
	l.receive(n+1, "plain", id)
	require.Len(t, l.takeFlaws(), 3)

	body := bodyOf(7)
	_, intact := numberOf(body)
	require.True(t, intact)
	body[len(body)-5]++
	_, intact = numberOf(body)
	require.False(t, intact)
}

func TestAKilledSendersKeyedOrdersAreGivenAgain(t *testing.T) {
	d := &desk{ledger: newLedger(), spec: senderSpec{batch: 2, only: routeKeyed}, rate: 100, paused: new(atomic.Bool), random: rand.New(rand.NewPCG(1, 1))}
	d.exchange(nil, time.Now().Add(-time.Second))
	first := d.exchange(nil, time.Now())
	require.Len(t, first, 2)
	require.Equal(t, first, d.exchange(nil, time.Now()))
	next := d.exchange([]outcome{{Accepted: true, ID: model.NewID()}, {}}, time.Now())
	require.Equal(t, []int{1, 2}, []int{next[0].N, next[1].N})
}

func TestTheFullRunIsFullSize(t *testing.T) {
	p, err := newPlan(options{size: "full", seed: 1})
	require.NoError(t, err)
	require.Greater(t, len(p.faults), 100) // one is "none"
	require.Subset(t, p.faults, catalogue)
}

func TestASoakFailsOnGrowthAndNotOnWarmingUp(t *testing.T) {
	level, leaking := make([]reading, soakReadings), make([]reading, soakReadings)
	for i := range soakReadings {
		level[i].goroutines, leaking[i].goroutines = float64(min(10*i, 100)), float64(100+i)
	}
	require.NoError(t, judgeSoak(level))
	require.ErrorContains(t, judgeSoak(leaking), "Goroutines grew")
}

func TestASoakNamesTheTablesThatGrew(t *testing.T) {
	readings := make([]reading, soakReadings)
	for i := range readings {
		quarter := float64(i / (soakReadings / 4))
		readings[i].tables = []tableReading{{"warming", min(quarter, 1), 1}, {"filling", quarter, 1}, {"swelling", 5, quarter}}
	}
	require.Equal(t, "filling by quarter: [0 1 2 3] rows, [1.0 1.0 1.0 1.0] MiB\n"+
		"swelling by quarter: [5 5 5 5] rows, [0.0 1.0 2.0 3.0] MiB\n", grownTables(readings))
}

func TestTheEarlyAckStillApplies(t *testing.T) {
	_, err := withEarlyAck("../../../relay/delivery.go")
	require.NoError(t, err)
}
