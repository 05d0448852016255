package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestMarkupAndTerminalEscapesShowAsText(t *testing.T) {
	n, w := start(t)
	const name = `<b id="name">a & 'b'</b>`
	const body = "<h6>body</h6>\x1b[31mred\u202egnp.exe"
	const answer = "<marquee>answer</marquee>\x1b]0;title\a"
	entry := n.Subscribe(name, testrig.NewConsumer(t).Answer(testrig.Status(http.StatusBadRequest, answer)).URL)
	sent := n.Send(url.PathEscape(name), body, "Content-Type: text/html", "Idempotency-Key: <u>key</u>", "Jmsg-Meta-Note: <s>meta</s>")
	n.Await(sent.ID, model.StateDead)
	n.Call("POST /v1/tokens", `{"name": "<u>token</u>", "role": "reader"}`).Is(http.StatusCreated)

	for fragment, texts := range map[string][]string{
		"#/search/" + sent.ID.String(): {
			name, "<u>key</u>", "<s>meta</s>", `<h6>body</h6>\x1b[31mred\u202egnp.exe`, `<marquee>answer</marquee>\x1b]0;title\x07`,
		},
		fmt.Sprint("#/consumers/", entry.ID):     {name},
		"#/search?find=" + url.QueryEscape(name): {name, "<u>key</u>"},
		"#/":                                     {name}, "#/dead": {name}, "#/messages": {name}, "#/consumers": {name}, "#/queues": {name},
		"#/audit": {"<u>token</u>"}, "#/tokens": {"<u>token</u>"},
	} {
		w.open(fragment)
		w.sees(texts...)
		assert.Zero(t, eval[int](w, `document.querySelectorAll("b, u, s, h6, marquee").length`), fragment)
	}

	binary := n.Await(n.Send(url.PathEscape(name), "\x1f\x8b\xffPK").ID, model.StateDead)
	w.open("#/search/" + binary.ID.String())
	w.sees("5 B of binary", "1f 8b ff 50 4b")
}
