package console_test

import (
	"io/fs"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

const adminToken = "the-admin-token"

func startGuarded(t *testing.T, settings conf.Settings) nodetest.Node {
	settings.AdminToken = adminToken
	return nodetest.Start(t, settings)
}

// start returns an embedded node, and a window that is logged in to it as an admin.
func start(t *testing.T) (nodetest.Node, window) {
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t))
	w := newWindow(t, n.URL)
	w.logIn(adminToken)
	return n, w
}

func TestEveryFileIsServedWithItsTypeUnderThePolicy(t *testing.T) {
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t)).As("")
	paths := []string{"/"}
	require.NoError(t, fs.WalkDir(os.DirFS("."), "assets", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, "/"+name)
		}
		return err
	}))
	for _, path := range paths {
		header := n.Call("GET "+path, "").Is(http.StatusOK).Header
		assert.Regexp(t, "^(text/(html|css|javascript)|image/svg)", header.Get("Content-Type"), path)
		assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self'; style-src 'self';", path)
		n.Call("GET "+path, "", "If-None-Match: "+header.Get("ETag")).Is(http.StatusNotModified)
	}
	for _, path := range []string{"/assets/", "/assets/lib", "/assets/missing.js"} {
		n.Call("GET "+path, "").Fails(http.StatusNotFound, model.CodeNotFound)
	}
}
