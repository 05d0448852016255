package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestHeadersCannotSpoilWhatJmsgSets(t *testing.T) {
	const secret = "whsec_b2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xk"
	for _, c := range []struct {
		headers, secret, format, problem string
	}{
		{headers: `{"Webhook-ID": "1"}`, secret: secret, problem: "cannot set Webhook-ID"},
		{headers: `{"webhook-timestamp": "1"}`, secret: secret, problem: "cannot set webhook-timestamp"},
		{headers: `{"webhook-signature": "1"}`, secret: secret, problem: "cannot set webhook-signature"},
		{headers: `{"webhook-id": "1", "ce-id": "1"}`},
		{headers: `{"ce-id": "1"}`, format: "cloudevents", problem: "cannot set ce-id"},
		{headers: `{"ce-source": "shop"}`, format: "cloudevents"},
		{headers: `{"host": "https://example.com"}`, problem: "example.com:8080"},
		{headers: `{"Host": "example.com/in"}`, problem: "example.com:8080"},
		{headers: `{"Host": "two words"}`, problem: "example.com:8080"},
		{headers: `{"Host": "example.com:http"}`, problem: "example.com:8080"},
		{headers: `{"Host": "my_service:8080"}`},
		{headers: `{"Host": "[::1]:8080"}`},
		{headers: `{"Host": "bücher.example"}`},
		{headers: `{"Host": ""}`},
	} {
		rows := plainRows()
		rows.Consumers[0].Headers, rows.Consumers[0].Secret, rows.Consumers[0].Format = c.headers, c.secret, c.format
		problems := newConfig(rows).Problems
		if c.problem == "" {
			assert.Empty(t, problems, c.headers)
		} else if assert.Len(t, problems, 1, c.headers) {
			assert.Equal(t, model.TableConsumers, problems[0].Table)
			assert.Contains(t, problems[0].Detail, c.problem)
		}
	}
}
