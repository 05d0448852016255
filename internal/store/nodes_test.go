package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestANodeThatDiesStopsCounting(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		dying, living := model.NewID(), model.NewID()
		beat := func(id model.ID) []string {
			names, err := s.Nodes.Heartbeat(t.Context(), id, "same")
			require.NoError(t, err)
			return names
		}
		others := func() []store.NodeReport {
			reports, err := s.Nodes.Reports(t.Context(), living)
			require.NoError(t, err)
			return reports
		}
		require.NoError(t, s.Nodes.SaveReport(t.Context(), dying, store.NodeReport{Health: []model.Health{{ConsumerID: 7}}}))
		beat(dying)
		assert.Equal(t, []string{"same", "same"}, beat(living))
		assert.Equal(t, int64(7), others()[0].Health[0].ConsumerID)

		testrig.WaitFor(t, "the lapse", func() bool {
			time.Sleep(200 * time.Millisecond)
			return len(others()) == 0
		})
		assert.Equal(t, []string{"same"}, beat(living))
	})
}
