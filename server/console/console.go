// Package console holds the operator's pages: plain ES modules and style sheets, embedded as they are.
// The files hold no data. All that a page shows comes from the REST API, under the viewer's own role.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

// Index is the one HTML page. Its scripts show the login form until the API accepts the viewer.
const Index = "index.html"

//go:embed index.html assets
var files embed.FS

// contentTypes are stated here because the host's own table may be wrong, and a browser then runs no module.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// policy allows only the node's own files, no inline script or style, and no text turned into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve answers with [Index] or a file under "assets/". If there is no such file it writes nothing, and reports false.
func Serve(w http.ResponseWriter, r *http.Request, name string) bool {
	content, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	// The browser asks each time, so that an upgrade never leaves it with modules of two versions.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}
