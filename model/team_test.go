package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func TestSubscribersDecideWhichRowsGetAName(t *testing.T) {
	consumers := []model.ConsumerRow{
		{ID: 1, MessageName: "order", URL: "http://a/"},
		{ID: 2, MessageName: "order", URL: "http://b/", Team: "shop"},
		{ID: 3, MessageName: "order", URL: "http://c/", Team: " Billing "},
		{ID: 4, MessageName: "*", URL: "http://d/", Team: "ads"},
	}
	for cell, want := range map[string]struct {
		ids      []int64
		problems int
		invalid  bool
	}{
		"":                  {ids: []int64{1, 2, 3, 4}},
		"BILLING ;\r\n ads": {ids: []int64{1, 2, 3, 4}},
		"billing":           {ids: []int64{1, 2, 3}},
		"shop":              {ids: []int64{1, 2}, problems: 1},
		"billing/ads":       {ids: []int64{1, 2, 3, 4}, problems: 1, invalid: true},
		",":                 {ids: []int64{1, 2, 3, 4}, problems: 1, invalid: true},
	} {
		name := model.MessageRow{ID: 1, MessageName: "order", ExchangeName: "main", Team: "Shop", Subscribers: cell}
		config := relay.NewConfig(model.Rows{Messages: []model.MessageRow{name}, Consumers: consumers})
		var ids []int64
		for _, consumer := range config.Route("order").Consumers {
			ids = append(ids, consumer.ID)
			assert.Equal(t, want.invalid, consumer.Invalid, "%q", cell)
		}
		assert.Equal(t, want.ids, ids, "%q", cell)
		assert.Len(t, config.Problems, want.problems, "%q", cell)
		assert.False(t, want.invalid && config.Route("order").Admits("ads"), "%q", cell)
	}
}
