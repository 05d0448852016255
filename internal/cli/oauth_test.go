package cli_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/model"
)

func TestExportAndApplyKeepAClientSecret(t *testing.T) {
	term, tokens := newTerminal(t, nodetest.Embedded), peers.NewOAuthServer(t, time.Hour)
	file := `
messages: [{messageName: order}]
consumers:
  - messageName: order
    url: ` + peers.Consumer{HTTP2: true}.Start(t, tokens.Protect(func(http.ResponseWriter, *http.Request) {})) + `
    oauth:
      tokenUrl: ` + tokens.Client.TokenURL + `
      client_id: jmsg
      clientSecret: ` + peers.ClientSecret + `
      scopes: [read, write]`
	created, exported := term.apply(file), term.ok("export")
	for _, same := range []string{file, exported, term.ok("export", "--json")} {
		assert.Equal(t, "Nothing to change.\n", term.apply(same))
	}
	changed := term.apply(strings.Replace(exported, "read write", "read", 1))
	assert.Contains(t, changed, "changed 1")
	assert.NotContains(t, created+exported+changed, "s3cr")
	term.Await(term.Send("order", "{}").ID, model.StateDelivered)

	assert.Contains(t, term.apply(file[:strings.Index(file, "oauth:")]+"oauth: null"), "changed 1")
	assert.Regexp(t, `line \d+: .*not stored`, term.piping(exported).fails("apply", "-f", "-"))
}
