package console_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// signOnProxy ends HTTPS for two nodes in turn, under a prefix, and for the provider.
const signOnProxy = `daemon off; master_process off; pid nginx.pid; error_log stderr warn;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	ssl_certificate cert.pem; ssl_certificate_key key.pem;
	proxy_set_header Host $http_host;
	upstream nodes { server %s; server %s; }
	server { listen %s ssl; location /jmsg/ { proxy_pass http://nodes/; } }
	server { listen %s ssl; location = /favicon.ico { return 204; } location / { proxy_pass http://%s; } }
}`

func startListener(t *testing.T, dir, address string, command ...string) {
	process := &testrig.Process{Command: command, Dir: dir, LogFile: filepath.Join(dir, filepath.Base(command[0])+".log"), Ready: func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	}}
	t.Cleanup(process.Kill)
	require.NoError(t, process.Start())
}

func runIn(t *testing.T, dir string, command ...string) {
	program := exec.CommandContext(t.Context(), command[0], command[1:]...)
	program.Dir = dir
	output, err := program.CombinedOutput()
	require.NoError(t, err, string(output))
}

// awaitPage waits across the browser's redirects, during which no script can run.
func (w window) awaitPage(prefix, selector string) {
	w.t.Helper()
	script := fmt.Sprintf("location.href.startsWith(%q) && document.querySelector(%q) !== null", prefix, selector)
	testrig.WaitFor(w.t, selector+" at "+prefix, func() bool {
		there, err := chromedp.Run(w.ctx, chromedp.Evaluate[bool](script))
		return err == nil && there
	})
}

func TestAPersonSignsOnAtARealProviderBehindNginxAndSeesOnlyTheirTeam(t *testing.T) {
	if !testrig.Full() {
		t.Skip("builds a provider; runs with JMSG_TEST_FULL=1")
	}
	const nginx = "/usr/sbin/nginx"
	if _, err := os.Stat(nginx); err != nil {
		testrig.Missing(t, "nginx")
	}
	dir, secret := t.TempDir(), rand.Text()
	consoleFront, providerFront, providerBack := testrig.FreeAddr(), testrig.FreeAddr(), testrig.FreeAddr()
	// The two host names are two sites to the browser, which then keeps strict cookies back.
	console, issuer := "https://"+consoleFront+"/jmsg", "https://"+strings.Replace(providerFront, "127.0.0.1", "localhost", 1)+"/"
	runIn(t, dir, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=test",
		"-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem")
	runIn(t, "testdata/provider", "go", "build", "-buildvcs=false", "-o", dir, ".")
	startListener(t, dir, providerBack, filepath.Join(dir, "provider"),
		"-listen", providerBack, "-issuer", issuer, "-secret", secret, "-redirect", console+"/v1/sso/callback")

	options := testrig.NodeOptions{AMQPURL: testrig.AMQP(t), MySQLDSN: testrig.MySQL(t), Env: []string{
		"SSL_CERT_FILE=" + filepath.Join(dir, "cert.pem"), "JMSG_ADMIN_TOKEN=" + adminToken, "JMSG_OIDC_ISSUER=" + issuer,
		"JMSG_OIDC_CLIENT_ID=jmsg", "JMSG_OIDC_CLIENT_SECRET=" + secret, "JMSG_OIDC_ROLES=ops=admin, shop developers=editor:shop",
	}}
	first, second := testrig.NewNode(t, options), testrig.NewNode(t, options)
	config := fmt.Sprintf(signOnProxy, strings.TrimPrefix(first.URL, "http://"), strings.TrimPrefix(second.URL, "http://"), consoleFront, providerFront, providerBack)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))
	startListener(t, dir, consoleFront, nginx, "-e", "stderr", "-p", dir, "-c", filepath.Join(dir, "nginx.conf"))

	admin := nodetest.At(t, first.URL).As(adminToken)
	admin.Call("POST /v1/config/apply", fmt.Sprintf(`{
		"messages": [{"messageName": "order.created", "team": "shop"}, {"messageName": "salary.paid", "team": "people"}],
		"consumers": [{"messageName": "order.created", "team": "shop", "url": "%s/shop"}, {"messageName": "salary.paid", "team": "people", "url": "%[1]s/people"}]}`,
		testrig.NewConsumer(t).URL)).Is(http.StatusOK)
	own := admin.Await(admin.Send("order.created", `{"order": 4711}`).ID, model.StateDelivered)
	foreign := admin.Await(admin.Send("salary.paid", `{"salary": 9000}`).ID, model.StateDelivered)

	w := newWindow(t, second.URL)
	ignoreAuthority := func(ignore bool) {
		_, err := chromedp.Call(w.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: ignore})
		require.NoError(t, err)
	}
	ignoreAuthority(true)
	t.Cleanup(func() { ignoreAuthority(false) })
	w.do(chromedp.Navigate(console + "/#/search"))
	signOnAs := func(user, then string) {
		w.until(focusOn, "button", "Log in with single sign-on")
		eval[bool](w, `(document.activeElement.click(), true)`)
		w.awaitPage(issuer, "#password")
		eval[bool](w, `(username.value = %s, password.value = "verysecure", document.querySelector("form").submit(), true)`, user)
		w.awaitPage(console, then)
	}

	signOnAs("test-user2", ".login form")
	w.sees("None of your groups has a role in jmsg", "or with a token")
	w.inspect("sign-on")

	signOnAs("test-user@localhost", ".page")
	assert.Equal(t, console+"/#/search", eval[string](w, "location.href"))
	w.sees("test-user@zitadel.ch", "order.created")
	assert.NotContains(t, w.text(), "salary.paid")
	w.open("#/search/" + own.ID.String())
	w.sees("4711")
	assert.Equal(t, http.StatusNotFound, eval[int](w, `fetch(%s).then(({ status }) => status)`, "v1/messages/"+foreign.ID.String()+"/body"))

	assert.Equal(t, http.StatusOK, eval[int](w, `fetch("v1/config/consumers/1", { method: "PATCH", body: '{"paused": true}' }).then(({ status }) => status)`))
	assert.Equal(t, "test-user@zitadel.ch", nodetest.Get[model.Page[model.AuditEntry]](admin, "/v1/audit").Items[0].Actor)
	assert.NotContains(t, first.Log()+second.Log(), secret)
}
