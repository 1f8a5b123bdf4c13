package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/policy"
)

const (
	writeMetadata      = "write_metadata"
	maxPropertiesBytes = 256 << 10
)

// Place says what metadata hangs on. With nothing set, that is the lake.
type Place struct {
	Namespace string            `json:"namespace,omitempty"`
	Dataset   string            `json:"dataset,omitempty"`
	Column    string            `json:"column,omitempty"`
	File      string            `json:"file,omitempty" doc:"The name of one of a table's data files, or the path of one of a source's"`
	Row       map[string]string `json:"row,omitempty" doc:"The row's key: columns and their values, as text"`
}

// Content is the part of an item that its author chooses.
type Content struct {
	Context    string          `json:"context" minLength:"1" maxLength:"200" doc:"What the item is for. A comment has the context comment, and the property text"`
	Category   string          `json:"category" enum:"business,technical,operational"`
	Properties json.RawMessage `json:"properties" doc:"Any JSON object"`
}

func (c Content) check() error {
	var properties map[string]any
	err := json.Unmarshal(c.Properties, &properties)
	text, _ := properties["text"].(string)
	switch {
	case err != nil || properties == nil || len(c.Properties) > maxPropertiesBytes:
		return fault.Invalidf("properties must be a JSON object of at most %d KiB", maxPropertiesBytes>>10)
	case c.Context == metadata.ContextAbout:
		return fault.Invalidf("the context about has a route of its own; put it at the dataset's or column's /about")
	case c.Context == metadata.ContextComment && strings.TrimSpace(text) == "":
		return fault.Invalidf("a comment needs a text; give it the property text")
	}
	return nil
}

// target finds a place's data node. Whether a row has metadata tells that it exists, so a row is for the table's readers.
func (s *Service) target(ctx context.Context, who policy.Principal, p Place) (metadata.Target, error) {
	parts := len(
		slices.DeleteFunc([]bool{p.Column != "", p.File != "", len(p.Row) > 0}, func(set bool) bool { return !set }),
	)
	if parts > 1 || parts == 1 && p.Dataset == "" {
		return metadata.Target{}, fault.Invalidf("name a dataset, and at most one of column, file and row")
	}
	if p.Dataset == "" {
		return metadata.Target{Granularity: metadata.Lake}, nil
	}
	d, name, err := s.resolve(ctx, contract.Ref{Namespace: p.Namespace, Name: p.Dataset, Column: p.Column})
	t := metadata.Target{Granularity: metadata.Table, Zone: d.Zone, Dataset: d.Name}
	switch {
	case err != nil:
	case name != "":
		var c catalog.Column
		c, err = column(d, name)
		t.Granularity, t.Column = metadata.Column, c.Name
	case len(p.File) > 1000:
		err = fault.Invalidf("the file's name has over 1000 bytes; shorten it")
	case p.File != "":
		t.Granularity, t.File = metadata.File, p.File
	case len(p.Row) > 0:
		t.Granularity = metadata.Row
		t.Row, err = s.rowDigest(ctx, who, d, p.Row)
	}
	return t, err
}

func (s *Service) rowDigest(
	ctx context.Context,
	who policy.Principal,
	d catalog.Dataset,
	row map[string]string,
) (string, error) {
	if d.Kind != catalog.Table {
		return "", fault.Invalidf("%s is no table of the lake, so its rows are not known", d.Name)
	}
	if err := s.Guard.Commit(ctx, s.reading(who, d), catalog.Change{}); err != nil {
		return "", err
	}
	key := map[string]string{}
	for name, value := range row {
		c, err := column(d, name)
		if err != nil {
			return "", err
		}
		key[strings.ToLower(c.Name)] = value
	}
	return s.keyDigest(ctx, d.Name, key)
}

func (s *Service) keyDigest(ctx context.Context, table string, key map[string]string) (string, error) {
	encoded, err := json.Marshal([]any{table, key})
	if err != nil {
		return "", err
	}
	return s.Tables.Digest(ctx, string(encoded))
}

// RowMetadata returns the nodes of what hangs on the row with one column's value as its key.
func (s *Service) RowMetadata(ctx context.Context, table, column, value string) (keys []catalog.Key, err error) {
	t := metadata.Target{Granularity: metadata.Row, Dataset: table}
	if t.Row, err = s.keyDigest(ctx, table, map[string]string{strings.ToLower(column): value}); err != nil {
		return nil, err
	}
	items, err := s.Store.List(ctx, metadata.ItemRange(t, false))
	for _, item := range items {
		keys = append(keys, item.Key, t.Key())
	}
	return keys, err
}

// Attach hangs a new item on a place.
func (s *Service) Attach(
	ctx context.Context,
	who policy.Principal,
	p Place,
	c Content,
) (tagged contract.Tagged[metadata.Item], err error) {
	t, missing := s.target(ctx, who, p)
	if missing == nil && t.Granularity == metadata.File {
		missing = s.checkFile(ctx, t)
	}
	action := writeMetadata
	if c.Context == metadata.ContextComment {
		action = "comment"
	}
	input, err := s.owned(ctx, who, action, t.Dataset)
	if err != nil {
		return tagged, err
	}
	now := time.Now().UTC()
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		item := metadata.Item{ID: metadata.NewID(t, now), Target: t, Author: who.Name, Created: now}
		if err := cmp.Or(missing, c.check()); err != nil {
			return err
		}
		tagged = putItem(change, who, item, c, nil)
		return nil
	})
	return tagged, err
}

func (s *Service) checkFile(ctx context.Context, t metadata.Target) error {
	d, _, err := s.resolve(ctx, contract.Ref{Name: t.Dataset})
	if err != nil || d.Kind != catalog.Table {
		return err
	}
	files, err := s.files(ctx, d)
	if err == nil && !slices.ContainsFunc(files, func(f contract.File) bool { return f.Name == t.File }) {
		return fault.New(fault.NotFound, "%s has no data file %q; its /files lists them", d.Name, t.File)
	}
	return err
}

func putItem(
	change *catalog.Change,
	who policy.Principal,
	item metadata.Item,
	c Content,
	terms []string,
) contract.Tagged[metadata.Item] {
	item.Context, item.Category, item.Properties, item.Editor, item.Updated = c.Context, c.Category, c.Properties, who.Name, time.Now().UTC()
	metadata.Put(change, item, terms)
	return contract.Tagged[metadata.Item]{ETag: contract.ETag(change.Put[len(change.Put)-1]), Body: item}
}

// Items lists what hangs on a place, the oldest first, in one context or all.
// With parts, a dataset's columns and files count too, and its rows for its readers.
func (s *Service) Items(
	ctx context.Context,
	who policy.Principal,
	p Place,
	parts bool,
	only string,
	paging contract.Paging,
) (page contract.Page[metadata.Item], err error) {
	t, missing := s.target(ctx, who, p)
	if err := cmp.Or(s.Guard.Permit(ctx, who, readMetadata, t.Dataset), missing); err != nil {
		return page, err
	}
	page, err = contract.List[metadata.Item](
		ctx,
		s.Store,
		metadata.ItemRange(t, parts && t.Granularity == metadata.Table),
		paging,
	)
	page.Items = slices.DeleteFunc(
		page.Items,
		func(item metadata.Item) bool { return only != "" && item.Context != only },
	)
	isRow := func(item metadata.Item) bool { return item.Target.Granularity == metadata.Row }
	if i := slices.IndexFunc(
		page.Items,
		isRow,
	); i >= 0 && t.Granularity != metadata.Row &&
		s.maySee(ctx, who, page.Items[i]) != nil {
		page.Items = slices.DeleteFunc(page.Items, isRow)
	}
	return page, err
}

func (s *Service) maySee(ctx context.Context, who policy.Principal, item metadata.Item) error {
	if item.Target.Granularity != metadata.Row {
		return nil
	}
	d, _, err := s.resolve(ctx, contract.Ref{Name: item.Target.Dataset})
	if err != nil {
		return err
	}
	return s.Guard.Commit(ctx, s.reading(who, d), catalog.Change{})
}

func (s *Service) item(
	ctx context.Context,
	who policy.Principal,
	id string,
) (n catalog.Node, item metadata.Item, err error) {
	if n, err = s.node(ctx, metadata.Key(id)); err == nil {
		item, err = catalog.Decode[metadata.Item](n)
	}
	if err == nil && (n.Revision == 0 || item.Context == metadata.ContextAbout) {
		err = fault.New(fault.NotFound, "there is no metadata with the id %q", id)
	}
	if err == nil {
		err = s.maySee(ctx, who, item)
	}
	return n, item, err
}

// Item returns one item.
func (s *Service) Item(ctx context.Context, who policy.Principal, id string) (contract.Tagged[metadata.Item], error) {
	n, item, err := s.item(ctx, who, id)
	return contract.Tagged[metadata.Item]{
			ETag: contract.ETag(n),
			Body: item,
		}, cmp.Or(
			s.Guard.Permit(ctx, who, readMetadata, item.Target.Dataset),
			err,
		)
}

// Replace gives an item new content, or with nil deletes it.
func (s *Service) Replace(
	ctx context.Context,
	who policy.Principal,
	id, ifMatch string,
	c *Content,
) (tagged contract.Tagged[metadata.Item], err error) {
	n, item, missing := s.item(ctx, who, id)
	action := writeMetadata
	if item.Context == metadata.ContextComment {
		action = "edit_comment"
	}
	input, err := s.owned(ctx, who, action, item.Target.Dataset)
	if err != nil {
		return tagged, err
	}
	input.Author = item.Author
	if c == nil {
		input.Operation = "delete"
	}
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		switch err := cmp.Or(missing, contract.Replacing(change, n, ifMatch)); {
		case err != nil:
			return err
		case c == nil:
			change.Delete = append(change.Delete, n.Key)
			return nil
		case c.Context != item.Context:
			return fault.Invalidf("the item's context is %q, and cannot change; attach a new item", item.Context)
		case c.check() != nil:
			return c.check()
		}
		tagged = putItem(change, who, item, *c, nil)
		return nil
	})
	return tagged, err
}
