package spool

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

var everyField = model.Message{
	ID: model.KeyedID("a", "k"), Name: "a", Body: []byte{0, 1}, ContentType: "t", ContentEncoding: "e", IdempotencyKey: "k",
	OrderKey: "o", Meta: map[string]string{"m": "v"}, TraceParent: "p", TraceState: "s",
	SentAt: time.UnixMicro(1_900_000_000_000_001).UTC(), DeliverAt: time.UnixMicro(1_900_000_001_000_000).UTC(),
}

func TestDamageCostsOnlyTheRecordThatItTouches(t *testing.T) {
	const s = salt(7)
	// The middle record's body is a record, as when a spool file is itself sent.
	middle := &model.Message{Name: "middle", Body: salt(8).appendRecord(nil, &model.Message{Name: "inner"})}
	head := s.appendRecord(segmentHead(s), &everyField)
	both := s.appendRecord(bytes.Clone(head), middle)
	for at := len(head) + 1; at < len(both); at++ {
		data := s.appendRecord(bytes.Clone(both), &everyField)
		data[at] ^= 0x10
		c, err := parseSegment(data)
		require.NoError(t, err)
		require.Len(t, c.entries, 2)
		require.Equal(t, everyField, c.entries[0].Message)
		require.Equal(t, everyField, c.entries[1].Message)
		require.Equal(t, len(both)-len(head), c.damaged)
	}
}

func FuzzASegmentsLastRecordSurvivesWhateverComesBefore(f *testing.F) {
	f.Add(salt(1).appendRecord(nil, &everyField))
	f.Add(bytes.Repeat([]byte{0}, 40))
	f.Fuzz(func(t *testing.T, junk []byte) {
		_, _ = parseSegment(junk)
		const s = salt(0x5eed5a17)
		c, err := parseSegment(s.appendRecord(append(segmentHead(s), junk...), &everyField))
		require.NoError(t, err)
		require.Equal(t, everyField, c.entries[len(c.entries)-1].Message)
	})
}

func FuzzAPayloadThatParsesIsWrittenBackTheSame(f *testing.F) {
	f.Add(appendPayload(nil, &everyField))
	f.Add(bytes.Repeat([]byte{0xff}, 60))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if m, ok := parsePayload(payload); ok {
			again, ok := parsePayload(appendPayload(nil, &m))
			require.True(t, ok)
			require.Equal(t, m, again)
		}
	})
}
