package contract

import (
	"context"
	"encoding/base64"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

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

// Cursor returns the cursor of the page that follows the item with the given id.
func Cursor(after string) *string { return new(base64.RawURLEncoding.EncodeToString([]byte(after))) }

// ErrCursor refuses a cursor that the list did not issue.
var ErrCursor = fault.Invalidf("the cursor is not one that this list gave; start again without it")

// After returns the id that the cursor holds, which is that of the previous page's last item.
func (p Paging) After() (string, error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !utf8.Valid(after) {
		return "", ErrCursor
	}
	return string(after), nil
}

// List returns one page of the catalog nodes in a range, with their bodies decoded.
func List[T any](ctx context.Context, store catalog.Store, r catalog.Range, p Paging) (page Page[T], err error) {
	if r.After, err = p.After(); err != nil {
		return page, err
	}
	r.Limit = p.Limit + 1
	nodes, err := store.List(ctx, r)
	if err != nil {
		return page, err
	}
	if len(nodes) > p.Limit {
		nodes = nodes[:p.Limit]
		page.NextCursor = Cursor(nodes[p.Limit-1].ID)
	}
	page.Items = make([]T, len(nodes))
	for i, n := range nodes {
		if page.Items[i], err = catalog.Decode[T](n); err != nil {
			return page, err
		}
	}
	return page, nil
}

// All gathers every page of a list.
func All[T any](list func(Paging) (Page[T], error)) ([]T, error) {
	all := []T{}
	p := Paging{Limit: 1000}
	for {
		page, err := list(p)
		all = append(all, page.Items...)
		if err != nil || page.NextCursor == nil {
			return all, err
		}
		p.Cursor = *page.NextCursor
	}
}
