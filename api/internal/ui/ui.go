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

const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self' data: blob:; font-src 'self'; " +
	"connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

type asset struct {
	plain, zipped []byte
	tag           string
}

var prepared sync.Map

func find(name string) *asset {
	if known, ok := prepared.Load(name); ok {
		return known.(*asset)
	}
	content, err := assets.ReadFile("assets/" + name)
	if err != nil || name == "index.html" {
		return nil
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(content) // memory does not fail
	_ = w.Close()
	a := &asset{content, zipped.Bytes(), fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(content))}
	prepared.Store(name, a)
	return a
}

// Serve answers with a file or, for the address of a view, with the page.
func Serve(w http.ResponseWriter, r *http.Request) {
	nonce, header := rand.Text(), w.Header()
	header.Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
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
	if header.Set("Vary", "Accept-Encoding"); strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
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
