// Package service is what people ask of the catalog and add to it, from the command line or over HTTP.
// Every call is a decision of the gate.
package service

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const readMetadata = "read_metadata"

// Lake is what the service needs of the executor.
type Lake interface {
	Steward
	Reviewer
	Registrar
	Centre
	Reader
	// Locate says where a recorded file is now.
	Locate(location string) string
	// Missing explains that there is no such table.
	Missing(ctx context.Context, table string) error
	// Digest is keyed, so that it hides even a value that is easy to guess.
	Digest(ctx context.Context, text string) (string, error)
	// Ranges returns the least and greatest value of an open table's columns, as far as its files state them.
	Ranges(ctx context.Context, table catalog.Dataset) (map[string][2]string, error)
	// Files lists a table's data files by name, with their sizes.
	Files(ctx context.Context, table catalog.Dataset) ([]File, error)
	// Metadata returns an open table's Iceberg metadata.
	Metadata(ctx context.Context, table catalog.Dataset) ([]byte, error)
	// Characteristics returns those of source.NAME, or nil if there is no such source.
	Characteristics(ctx context.Context, name string) ([]Characteristic, error)
	// User returns a user of the definition.
	User(name string) (policy.Principal, error)
	// Principal is User, but for "" the folder's owner.
	Principal(name string) (policy.Principal, error)
	// Streams says how each stream step stands.
	Streams(ctx context.Context) ([]Stream, error)
	// Aspects reports on the lake's architecture.
	Aspects(ctx context.Context) ([]Aspect, error)
	// Deliver sends the OpenLineage events that are queued.
	Deliver(ctx context.Context) error
	// Pipelines outlines those of the files, and then the stored ones.
	Pipelines(ctx context.Context) ([]Pipeline, error)
	// Definition returns the text of a stored pipeline. It asks the gate itself.
	Definition(ctx context.Context, who policy.Principal, name string) (Tagged[Definition], error)
	// StorePipeline stores a pipeline, or with nil deletes it. It asks the gate itself.
	StorePipeline(
		ctx context.Context,
		who policy.Principal,
		name, ifMatch string,
		d *Definition,
	) (Tagged[Pipeline], error)
}

// Service acts under one version of a project's rules. It is safe for concurrent use.
type Service struct {
	Store catalog.Store
	Guard *access.Guard
	Lake  Lake
	// Namespace is the lake's in OpenLineage.
	Namespace string
	OIDC      *OIDC

	// reporting spares events about the same datasets their conflicts.
	reporting sync.Mutex
}

// OIDC names an identity provider whose tokens are taken.
type OIDC struct {
	// Audience is that of a request's token, and ClientID that of a browser's sign-in.
	Issuer, Audience, ClientID string
	// Clients are those to which a request's token may have been issued. With none, any may.
	Clients []string
	Scopes  []string
	// The first of NameClaims that a token has names the person.
	NameClaims                      []string
	GroupsClaim, EmailVerifiedClaim string
	// Groups maps a group of the provider to the roles and clearance of its members, and Users a person's name to theirs.
	Groups, Users map[string]policy.Principal
}

// Paging asks for one page of a list.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before"`
}

// Page is one page of a list.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page"`
}

// Cursor marks the last item of a page.
func Cursor(after string) *string { return new(base64.RawURLEncoding.EncodeToString([]byte(after))) }

var errCursor = fault.Invalidf("the cursor is not one that this list gave; start again without it")

// After returns what the cursor marks.
func (p Paging) After() (string, error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !utf8.Valid(after) {
		return "", errCursor
	}
	return string(after), nil
}

// List returns one page of the bodies in a range.
func List[T any](ctx context.Context, store catalog.Store, r catalog.Range, p Paging) (page Page[T], err error) {
	if r.After, err = p.After(); err != nil {
		return page, err
	}
	r.Limit = p.Limit + 1
	nodes, err := store.List(ctx, r)
	if len(nodes) > p.Limit {
		nodes, page.NextCursor = nodes[:p.Limit], Cursor(nodes[p.Limit-1].ID)
	}
	page.Items = make([]T, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		page.Items[i], err = catalog.Decode[T](nodes[i])
	}
	return page, err
}

// All gathers every page of a list.
func All[T any](list func(Paging) (Page[T], error)) ([]T, error) {
	all := []T{}
	for p := (Paging{Limit: 1000}); ; {
		page, err := list(p)
		if all = append(all, page.Items...); err != nil || page.NextCursor == nil {
			return all, err
		}
		p.Cursor = *page.NextCursor
	}
}

// Tagged is a value with its entity tag, which a later change must quote.
type Tagged[T any] struct {
	ETag string `header:"ETag"`
	Body T
}

// ETag tags a node by its body, since revisions start again after a deletion.
func ETag(n catalog.Node) string {
	sum := sha256.Sum256(n.Body)
	return `"` + hex.EncodeToString(sum[:12]) + `"`
}

// Replacing makes a change conditional on a node, of which the caller must have seen the current state.
func Replacing(change *catalog.Change, n catalog.Node, ifMatch string) error {
	change.Expect(n.Key, n.Revision)
	switch {
	case ifMatch == "" && n.Revision > 0:
		return fault.New(
			fault.Unconditional,
			"this would replace what someone has entered; read it first, and send its ETag as If-Match",
		)
	case ifMatch == "", ifMatch == "*" && n.Revision > 0, strings.Contains(ifMatch, ETag(n)):
		return nil
	}
	return errStale
}

var errStale = fault.New(fault.Stale, "someone has changed this since you read it; read it again, and redo your change")

// Apply judges an action, and commits what build makes of it. A denial outranks what build finds wrong.
func (s *Service) Apply(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error {
	var change catalog.Change
	if invalid := build(&change); invalid != nil {
		return s.Guard.Fail(ctx, input, invalid)
	}
	err := s.Guard.Finish(ctx, input, change)
	if errors.Is(err, catalog.ErrConflict) {
		return fault.New(fault.Stale, "%w (%w)", errStale, err)
	}
	return err
}

// again repeats what lost a race for a node. What reads its nodes afresh then finds out whether the caller's copy is stale.
func again(try func() error) error {
	for {
		if err := try(); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// reapply is Apply for a build that reads all that it depends on.
func (s *Service) reapply(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error {
	return again(func() error { return s.Apply(ctx, input, build) })
}

func (s *Service) node(ctx context.Context, key catalog.Key) (catalog.Node, error) {
	nodes, err := s.Store.Get(ctx, key)
	if err != nil {
		return catalog.Node{}, err
	}
	return nodes[0], nil
}
