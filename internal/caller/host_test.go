package caller

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestHostNamesAreEncodedAsABrowserDoes(t *testing.T) {
	for typed, want := range map[string]string{
		"bücher.example:8443":    "xn--bcher-kva.example:8443",
		"bu\u0308cher.example":   "xn--bcher-kva.example",
		"ＢÜＣＨＥＲ。example":         "xn--bcher-kva.example",
		"my_shop.bücher.example": "my_shop.xn--bcher-kva.example",
		"my_shop:8080":           "my_shop:8080",
		"[::1]:8080":             "[::1]:8080",
	} {
		got, err := asciiHost(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got)
	}
	_, err := asciiHost("a／b.example")
	assert.ErrorContains(t, err, "is not a valid host name")
}

func TestTheEncodedHostIsDialledAndSent(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) })
	got := post(t, model.ConsumerRow{URL: strings.Replace(server.URL, "127.0.0.1", "１２７.0.0.1", 1)})
	assert.Equal(t, server.Listener.Addr().String(), string(got.Body), got.Detail)
	got = post(t, model.ConsumerRow{URL: server.URL, Headers: `{"Host": "Bu\u0308cher.example"}`})
	assert.Equal(t, "xn--bcher-kva.example", string(got.Body), got.Detail)
}
