// Package ui serves the web UI's built files, whose source is in web/.
package ui

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// Prefix is the path under which the UI lies.
const Prefix = "/ui/"

//go:embed all:assets
var assets embed.FS

// contentSecurityPolicy is the Content-Security-Policy, as a format that takes the response's nonce.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; " +
	"img-src 'self' data: blob:; font-src 'self'; connect-src 'self'; worker-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

type asset struct {
	plain, zipped []byte
	tag           string
}

// assetCache caches an *asset for each name that has been served.
var assetCache sync.Map

// find returns a static file, or nil if there is none. index.html does not count, since it needs a nonce.
func find(name string) *asset {
	if known, ok := assetCache.Load(name); ok {
		return known.(*asset)
	}
	content, err := assets.ReadFile("assets/" + name)
	if err != nil || name == "index.html" {
		return nil
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(content) // writing to a buffer cannot fail
	_ = w.Close()
	a := &asset{plain: content, zipped: zipped.Bytes(), tag: fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(content))}
	assetCache.Store(name, a)
	return a
}

// Serve answers with a static file or, for any other address, with index.html, which then shows the matching view.
func Serve(w http.ResponseWriter, r *http.Request) {
	nonce := rand.Text()
	header := w.Header()
	header.Set("Content-Security-Policy", fmt.Sprintf(contentSecurityPolicy, nonce))
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	name := strings.TrimPrefix(r.URL.Path, Prefix)
	a := find(name)
	if a == nil {
		page, _ := assets.ReadFile("assets/index.html") // it is embedded
		header.Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(bytes.ReplaceAll(page, []byte("__NONCE__"), []byte(nonce)))
		return
	}
	content := a.plain
	header.Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = a.zipped
	}
	kind := mime.TypeByExtension(path.Ext(name))
	if kind == "" {
		kind = "text/plain; charset=utf-8"
	}
	header.Set("Content-Type", kind)
	header.Set("ETag", a.tag)
	header.Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
