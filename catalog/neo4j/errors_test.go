//go:build integration

package neo4j

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), server.Password) ||
		errors.Is(err, catalog.ErrConflict) {
		t.Errorf("got %v, want an error with %q that shows no password and is no conflict", err, text)
	}
}

// listen serves a loopback port until the test ends.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { serve(conn); _ = conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

func TestIntegrationOpenErrors(t *testing.T) {
	hangsUp := listen(t, func(net.Conn) {})
	silent := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for _, c := range []struct{ address, password, want string }{
		{server.Address, server.Password + "x", "check SLUICE_NEO4J_USER and SLUICE_NEO4J_PASSWORD"},
		{server.Address + "/missing", server.Password, `no database "missing"`},
		{strings.Replace(server.Address, "neo4j", "bolt+s", 1), server.Password, "+s only if it uses TLS"},
		{"neo4j://" + hangsUp, server.Password, "check that Neo4j runs"},
		{"bolt://" + silent, server.Password, "check that Neo4j runs"},
	} {
		_, err := Open(t.Context(), c.address, server.User, c.password)
		wantError(t, err, c.want)
	}
}

func TestIntegrationNewerFormat(t *testing.T) {
	empty(t)
	wantRows(t, "MATCH (c:_Catalog) SET c.format = 3 RETURN c.format", "[[3]]")
	_, err := Open(t.Context(), server.Address, server.User, server.Password)
	wantError(t, err, "format version 3 and needs a newer Sluice")
	wantRows(t, "MATCH (c:_Catalog) RETURN c.format", "[[3]]")
}

func TestIntegrationBadInput(t *testing.T) {
	s := empty(t)
	a := thing("a")
	for _, kind := range []string{"", "Thing", "a b", "a`b"} {
		wantError(t, s.Commit(t.Context(), putting(catalog.Node{Key: catalog.Key{Kind: kind}})), "the kind")
		wantError(t, s.Restore(t.Context(), []catalog.Node{a}, []catalog.Edge{{Kind: kind, From: a.Key, To: a.Key}}),
			"the kind")
		edges, err := s.Walk(t.Context(), catalog.Walk{Start: []catalog.Key{a.Key}, Kinds: []string{kind}})
		if err != nil ||
			len(edges) > 0 {
			t.Errorf("a walk over %q gave %v, %v", kind, edges, err)
		}
	}
	wantError(t, s.Commit(t.Context(), putting(thing(strings.Repeat("x", maxID+1)))), "shorten it")
	longest := catalog.Node{Key: catalog.Key{Kind: strings.Repeat("k", 64), ID: strings.Repeat("x", maxID)}}
	must(t, s.Commit(t.Context(), putting(longest)))
	for _, r := range []catalog.Range{
		{Words: []string{`a" OR (`, "AND", "*", ""}}, {After: strings.Repeat("y", 3*maxID)},
	} {
		r.Kind = longest.Kind
		if found, err := s.List(t.Context(), r); err != nil || len(found) > 0 {
			t.Errorf("an odd range gave %d nodes and %v", len(found), err)
		}
	}
	wantRows(t, "MATCH (n:_Node) RETURN count(n)", "[[1]]")
}

// cutter relays to the server. Once, it hangs up instead of passing on the answer to a request that contains trigger.
func cutter(t *testing.T, trigger []byte, armed *atomic.Bool) string {
	return "bolt://" + listen(t, func(client net.Conn) {
		upstream, err := net.Dial("tcp", strings.TrimPrefix(server.Address, "neo4j://"))
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		var cut atomic.Bool
		go relay(upstream, client, func(request []byte) bool {
			if bytes.Contains(request, trigger) && armed.Swap(false) {
				cut.Store(true)
			}
			return true
		})
		relay(client, upstream, func([]byte) bool { return !cut.Load() })
	})
}

func relay(to, from net.Conn, pass func([]byte) bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 1<<16)
	for n, err := from.Read(buffer); err == nil && pass(buffer[:n]); n, err = from.Read(buffer) {
		_, _ = to.Write(buffer[:n])
	}
}

func TestIntegrationLostConnection(t *testing.T) {
	empty(t)
	var armed atomic.Bool
	before := connect(t, cutter(t, []byte("DETACH DELETE"), &armed))
	boltCommit := []byte{0, 2, 0xB0, 0x12}
	during := connect(t, cutter(t, boltCommit, &armed))

	armed.Store(true)
	must(t, before.Commit(t.Context(), putting(thing("a"))))
	if armed.Swap(true) {
		t.Error("the connection was not cut")
	}
	change := putting(thing("b"))
	change.Expect(thing("b").Key, 0)
	wantError(t, during.Commit(t.Context(), change), "may or may not have been applied")
	wantRows(t, "MATCH (n:Thing) RETURN n.id, n._revision ORDER BY n.id", "[[a 1] [b 1]]")
}
