package rabbit

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAcksAreJoinedUpToTheFirstOpenTag(t *testing.T) {
	l := newLedger(16)
	for tag := range uint64(7) {
		l.add(tag + 1)
	}
	for _, tag := range []uint64{2, 1, 3, 6, 5} {
		l.mark(tag)
	}
	assert.Equal(t, []ack{{3, true}, {5, false}, {6, false}}, l.drain(nil, false))
	l.mark(7)
	l.mark(4)
	assert.Equal(t, []ack{{7, true}}, l.drain(nil, false))
	assert.True(t, l.settled())
}

func TestAFewAcksBeyondAGapWaitForItToClose(t *testing.T) {
	l := newLedger(16)
	for tag := range uint64(9) {
		l.add(tag + 1)
	}
	for _, tag := range []uint64{1, 3, 4} {
		l.mark(tag)
	}
	assert.Equal(t, []ack{{1, true}}, l.drain(nil, true))
	for _, tag := range []uint64{2, 6, 7, 8} {
		l.mark(tag)
	}
	assert.Equal(t, []ack{{4, true}}, l.drain(nil, true))
	l.mark(9)
	assert.Len(t, l.drain(nil, true), 4, "a whole batch must not hold the prefetch")
}

func TestTheBrokerIsToldOfExactlyTheMarkedTagsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, last := newLedger(16), uint64(0)
		atBroker, inHand := map[uint64]bool{}, map[uint64]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"deliver": func(*rapid.T) {
				last++
				atBroker[last], inHand[last] = true, true
				l.add(last)
			},
			"mark": func(t *rapid.T) {
				if len(inHand) == 0 {
					t.Skip()
				}
				tag := rapid.SampledFrom(slices.Sorted(maps.Keys(inHand))).Draw(t, "tag")
				delete(inHand, tag)
				l.mark(tag)
			},
			"drain": func(t *rapid.T) {
				for _, a := range l.drain(l.drain(nil, true), false) {
					require.True(t, atBroker[a.tag], "tag %d would close the channel", a.tag)
					maps.DeleteFunc(atBroker, func(tag uint64, _ bool) bool { return tag == a.tag || a.multiple && tag < a.tag })
				}
				require.Equal(t, inHand, atBroker)
				require.Equal(t, len(inHand) == 0, l.settled())
			},
		})
	})
}
