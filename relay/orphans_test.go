package relay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestAnOrphanIsDeadOnlyAfterTheGrace(t *testing.T) {
	config := NewConfig(model.Rows{Messages: []model.MessageRow{{ID: 1, MessageName: "order", ExchangeName: "shop"}}})
	d := model.Delivery{NameKey: "order", URL: "http://billing", State: model.StateWaiting}
	assert.False(t, rehome(&d, config, "", false, time.Now()))
	assert.Equal(t, model.StateWaiting, d.State)
	assert.True(t, rehome(&d, config, "", true, time.Now()))
	assert.Equal(t, model.StateDead, d.State)
	assert.Equal(t, model.ReasonConsumerRemoved, d.Reason)
}

func TestAnOrphansGraceRunsFromWhenItWasFirstSeen(t *testing.T) {
	var o orphans
	first, backlog, config := time.Now(), []model.Due{{Ref: 7}, {Ref: -7}}, NewConfig(model.Rows{})
	o.findLocked(backlog, config, first)
	o.findLocked(backlog, config, first.Add(time.Second))
	assert.Equal(t, map[model.Ref]time.Time{7: first}, o.since)
}
