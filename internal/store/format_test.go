package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestNewFormsWaitUntilTheOlderNodesAreGone(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.MySQL(t))
	require.NoError(t, s.Schema.Migrate(t.Context()))
	currentAfter := func(wait time.Duration) bool {
		passTime(s, wait)
		heldBack, err := s.Nodes.CheckFormats(t.Context())
		require.NoError(t, err)
		require.Equal(t, !heldBack, s.allCurrent())
		return s.allCurrent()
	}
	join := func(report string) model.ID {
		id := model.NewID()
		_, err := s.Nodes.Heartbeat(t.Context(), id, "node")
		require.NoError(t, err)
		require.NoError(t, s.db.Create(&reportRow{id[:], []byte(report)}).Error)
		return id
	}
	const released = `{"status":{"name":"node"},"health":[]}`

	assert.False(t, s.allCurrent(), "before the first look")
	require.NoError(t, s.Nodes.SaveReport(t.Context(), join(released), NodeReport{}))
	join(`{"format":10,"status":{}}`)
	assert.True(t, currentAfter(0), "beside its own version and a later one")

	starting := model.NewID()
	_, err := s.Nodes.Heartbeat(t.Context(), starting, "node")
	require.NoError(t, err)
	assert.False(t, currentAfter(0), "beside a node that has yet to report")
	require.NoError(t, s.Nodes.SaveReport(t.Context(), starting, NodeReport{}))
	assert.True(t, currentAfter(0))

	old := join(released)
	assert.False(t, currentAfter(0))
	require.NoError(t, s.Nodes.Remove(t.Context(), old))
	assert.False(t, currentAfter(0), "it has signed off, but may still be at work")
	assert.True(t, currentAfter(formatSettle))

	join(released)
	assert.False(t, currentAfter(silentNodeCounts-time.Minute), "it may only be cut off")
	assert.False(t, currentAfter(day), "the database may have been away for both")
	assert.True(t, currentAfter(formatSettle))
}
