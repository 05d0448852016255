package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// chat stands in for a chat service's incoming webhook, which takes nothing but JSON with a text.
type chat struct {
	mu    sync.Mutex
	posts []string
}

func (c *chat) answer(w http.ResponseWriter, r testrig.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var post struct{ Text string }
	switch {
	case r.Path != "/hooks/KEY":
		http.Error(w, "no_service", http.StatusNotFound)
	case r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(r.Body, &post) != nil || post.Text == "":
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	default:
		c.posts = append(c.posts, post.Text)
	}
}

func TestTheManualsRecipeFeedsAChatWebhook(t *testing.T) {
	term, service := newTerminal(t, nodetest.Embedded), &chat{}
	manual, err := os.ReadFile("../../docs/subscribing.md")
	require.NoError(t, err)
	_, recipe, _ := strings.Cut(string(manual), "```yaml")
	recipe, _, _ = strings.Cut(recipe, "```")
	require.Contains(t, recipe, "https://chat.example.com")
	term.ok("apply", "-f", term.file(strings.Replace(recipe, "https://chat.example.com", testrig.NewConsumer(t).Answer(service.answer).URL, 1)))

	for _, m := range [][2]string{
		{"order.created", `{"order": 7, "total": 5}`},
		{"order.created", `{"order": 1000000, "total": 250, "customer": "Tom & \"Jo\" <!channel>"}`},
		{"order.paid", `{"order": 9, "total": 100}`},
	} {
		term.Await(parsed[model.SendResult](t, term.ok("send", m[0], m[1], "--json")).ID, model.StateDelivered)
	}
	service.mu.Lock()
	defer service.mu.Unlock()
	assert.Equal(t, []string{`order.created: order 1000000 for Tom &amp; "Jo" &lt;!channel>`, "order.paid: order 9 for a guest"}, service.posts)
}
