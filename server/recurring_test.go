package server_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func scheduledFor(t *testing.T, r testrig.Request) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, r.Header.Get("Jmsg-Meta-Scheduled-For"))
	require.NoError(t, err)
	return at
}

func TestAScheduleTicksAndMakesUpOnlyForDowntime(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, consumer := nodetest.Start(t, settings), testrig.NewConsumer(t)
		n.Subscribe("report", consumer.URL)
		// These two last ticked half a day ago, and next do so in half a day.
		missed := time.Now().UTC().Add(-12 * time.Hour).Truncate(time.Minute)
		daily := fmt.Sprintf(`"messageName": "report", "cron": "%d %d * * *"`, missed.Minute(), missed.Hour())
		n.Call("PUT /v1/config/schedules/Nightly", `{`+daily+`, "body": {"kind": "sales"}}`).Is(http.StatusCreated)
		n.Call("PUT /v1/config/schedules/resting", `{`+daily+`, "paused": true}`).Is(http.StatusCreated)
		n.Call("PUT /v1/config/schedules/pulse", `{"messageName": "report", "cron": "@every 1s"}`).Is(http.StatusCreated)
		for _, r := range consumer.Wait(t, 2) {
			assert.Equal(t, "pulse", r.Header.Get("Jmsg-Meta-Schedule"), "a new schedule has missed nothing")
		}
		assert.Regexp(t, `jmsg_schedule_ticks_total{outcome="sent",schedule="pulse"} [1-9]`, n.Call("GET /metrics", "").Body)
		n.Call("DELETE /v1/config/schedules/pulse", "").Is(http.StatusNoContent)
		require.NoError(t, n.Stop())

		nodetest.SQL(t, settings, "UPDATE jmsg_ticks SET done_at = done_at - 7 * 86400000000", "UPDATE MessageSchedule SET Paused = 0")
		n = nodetest.Start(t, settings)
		var resting, nightly model.ScheduleStatus
		testrig.WaitFor(t, "the missed tick", func() bool {
			items := nodetest.Get[model.Page[model.ScheduleStatus]](n, "/v1/schedules").Items
			resting, nightly = items[0], items[1]
			return !nightly.LastAt.IsZero()
		})
		n.Await(nightly.LastID, model.StateDelivered)
		assert.Equal(t, []time.Time{missed.AddDate(0, 0, 1), missed.AddDate(0, 0, 2), missed.AddDate(0, 0, 3)}, nightly.Next)
		assert.Zero(t, resting.LastAt, "the ticks of a pause are left out")

		ran := nodetest.Decode[model.SendResult](n.Call("POST /v1/config/schedules/nightly/run", "").Is(http.StatusAccepted))
		n.Await(ran.ID, model.StateDelivered)
		var sent []testrig.Request
		for _, r := range consumer.Requests() {
			if r.Header.Get("Jmsg-Meta-Schedule") != "pulse" {
				sent = append(sent, r)
				assert.Equal(t, `Nightly application/json {"kind":"sales"}`, fmt.Sprint(r.Header.Get("Jmsg-Meta-Schedule"), " ", r.Header.Get("Content-Type"), " ", string(r.Body)))
			}
		}
		require.Len(t, sent, 2)
		assert.Equal(t, missed, scheduledFor(t, sent[0]))
		assert.Equal(t, ran.ID.String(), sent[1].ID())
	})
}
