package api_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

// feedOf follows the cursors, two messages at a time.
func feedOf(n nodetest.Node, query string) (ids []model.ID) {
	for cursor := ""; ; {
		page := nodetest.Get[model.FeedPage](n, "/v1/feed?limit=2&since=2020-01-01T00:00:00Z&cursor="+cursor+query)
		for _, entry := range page.Items {
			ids = append(ids, entry.ID)
		}
		if cursor = page.Next; cursor == "" {
			return ids
		}
	}
}

func TestTheFeedHasWhatTheCallerMayReadOldestFirst(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.MaxMessageBytes = 3 << 20
		n := newNeighbours(t, settings)
		n.shop.Call("PUT /v1/config/messages/order.big", `{"tags": {"who": "meta.who"}}`).Is(201)
		var sent []model.ID
		send := func(name, body string, headers ...string) {
			sent = append(sent, n.shop.Await(n.shop.Send(name, body, headers...).ID, model.StateDelivered).ID)
		}
		idOf(addConsumer(n.shop, "order.big", n.shopsHook.URL, ""))
		big := strings.Repeat("x", 2<<20+1)
		for range 2 {
			send("order.big", big, "Jmsg-Meta-Who: ann")
		}
		for range 3 {
			send("order", "1")
		}
		require.Equal(t, sent, feedOf(n.shop, ""))
		assert.Equal(t, append([]model.ID{n.private}, sent...), feedOf(n.admin, ""))
		assert.Equal(t, sent[:2], feedOf(n.shop, "&name=*.BIG"))
		assert.Empty(t, feedOf(n.shop, "&name=invoice"))
		assert.Empty(t, feedOf(n.shop, "&recordedSince="+url.QueryEscape(time.Now().Add(time.Hour).Format(time.RFC3339))))

		whole := func(ids ...model.ID) model.Page[model.FeedMessage] {
			var list string
			for _, id := range ids {
				list += id.String() + ","
			}
			return nodetest.Get[model.Page[model.FeedMessage]](n.shop, "/v1/feed/messages?ids="+list)
		}
		assert.Equal(t, whole(model.NewID()), whole(n.private), "another team's message is as one that does not exist")
		page := whole(sent...)
		require.Len(t, page.Items, 2, "it stops after 4 MiB")
		assert.Equal(t, sent[2].String(), page.Next)
		assert.Empty(t, whole().Items)
		assert.Equal(t, sent[3], whole(sent[3], n.private, sent[2]).Items[0].ID)
		assert.Len(t, page.Items[0].Body, len(big))

		n.shop.Call("POST /v1/erase", `{"tag": "who:ann"}`).Is(200)
		erased := whole(sent[0]).Items[0]
		assert.True(t, erased.Cut)
		assert.Empty(t, erased.Body)
		assert.Empty(t, erased.Meta)

		tokenOf(n.admin, "viewer", "shop").Call("GET /v1/feed/messages", "").Fails(403, model.CodeForbidden)
		n.shop.Call("GET /v1/feed/messages?ids="+strings.Repeat(sent[2].String()+",", model.MaxFeedMessages+1), "").Fails(400, model.CodeInvalid)
		n.shop.Call("GET /v1/feed?cursor=x", "").Fails(400, model.CodeInvalid)
		n.shop.Call("POST /v1/events", "", "Ce-Specversion: 1.0", "Ce-Id: 1", "Ce-Source: /s", "Ce-Type: invoice").Fails(403, model.CodeForbidden)
	})
}
