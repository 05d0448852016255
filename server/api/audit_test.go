package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func TestTheAuditLogNamesAConsumerAndHidesTheKeysInItsURL(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Subscribe("order", "http://hidden1@127.0.0.1:1/in?key=hidden2&hidden3&hidden4==")
	const changed = "http://hidden5:hidden6@127.0.0.1:1/on?code=hidden7"
	n.Call("PATCH /v1/config/consumers/1", `{"url": "`+changed+`"}`).Is(200)
	n.Call("POST /v1/cancel", `{"consumer": "`+changed+`"}`).Is(200)
	n.Call("POST /v1/replay", `{"consumer": 1}`).Is(200)
	n.Call("DELETE /v1/config/consumers/1", "").Is(http.StatusNoContent)

	answer := n.Call("GET /v1/audit?limit=5", "")
	assert.NotContains(t, answer.Body, "hidden")
	var got []string
	for _, e := range nodetest.Decode[model.Page[model.AuditEntry]](answer).Items {
		got = append(got, e.Action+" "+strings.Replace(e.Target, "http://xxxxx@127.0.0.1:1", "", 1))
	}
	assert.Equal(t, []string{
		"delete consumer 1 order /on?code=xxxxx", "replay consumer 1 order /on?code=xxxxx", "cancel consumer /on?code=xxxxx",
		"update consumer 1 order /on?code=xxxxx", "create consumer 1 order /in?key=xxxxx&xxxxx&xxxxx",
	}, got)
}
