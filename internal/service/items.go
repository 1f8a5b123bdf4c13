package service

import (
	"context"
	"encoding/json"
	"slices"
	"sort"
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

// Place says what metadata is attached to. With nothing set, that is the lake as a whole.
type Place struct {
	Zone      string            `json:"zone,omitempty" doc:"For an item on a zone itself"`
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

// target resolves a place. Metadata on a row reveals that the row exists, so only the table's readers may name a row.
func (s *Service) target(ctx context.Context, who policy.Principal, p Place) (metadata.Target, error) {
	parts := 0
	for _, given := range []bool{p.Column != "", p.File != "", len(p.Row) > 0} {
		if given {
			parts++
		}
	}
	if parts > 1 || parts == 1 && p.Dataset == "" {
		return metadata.Target{}, fault.Invalidf("name a dataset, and at most one of column, file and row")
	}
	if p.Dataset == "" && p.Zone != "" {
		zone, err := s.zone(p.Zone)
		return metadata.Target{Granularity: metadata.Lake, Zone: zone.Name}, err
	}
	if p.Dataset == "" {
		return metadata.Target{Granularity: metadata.Lake}, nil
	}
	d, name, err := s.resolve(ctx, contract.Ref{Namespace: p.Namespace, Name: p.Dataset, Column: p.Column})
	t := metadata.Target{Granularity: metadata.Table, Zone: d.Zone, Dataset: d.Name}
	switch {
	case err != nil:
	case p.Zone != "" && !strings.EqualFold(p.Zone, d.Zone):
		err = fault.Invalidf("%s is not in the zone %s; name either the dataset or the zone", d.Name, p.Zone)
	case name != "":
		var c catalog.Column
		c, err = findColumn(d, name)
		t.Granularity = metadata.Column
		t.Column = c.Name
	case len(p.File) > 1000:
		err = fault.Invalidf("the file's name has over 1000 bytes; shorten it")
	case p.File != "":
		t.Granularity = metadata.File
		t.File = p.File
	case len(p.Row) > 0:
		t.Granularity = metadata.Row
		t.Row, err = s.rowDigest(ctx, who, d, p.Row)
	}
	return t, err
}

// zone finds one of the project's zones, without regard to case.
func (s *Service) zone(name string) (catalog.Zone, error) {
	var names []string
	for _, zone := range s.Guard.Zones {
		if strings.EqualFold(zone.Name, name) {
			return zone, nil
		}
		names = append(names, zone.Name)
	}
	return catalog.Zone{}, fault.New(
		fault.NotFound,
		"there is no zone %q; use one of: %s",
		name,
		strings.Join(names, ", "),
	)
}

// rowDigest identifies a row by a keyed digest of its key, provided that the principal may query the table.
func (s *Service) rowDigest(
	ctx context.Context,
	who policy.Principal,
	d catalog.Dataset,
	row map[string]string,
) (string, error) {
	if d.Kind != catalog.Table {
		return "", fault.Invalidf("%s is no table of the lake, so its rows are not known", d.Name)
	}
	if err := s.Guard.Commit(ctx, s.queryInput(ctx, who, d), catalog.Change{}); err != nil {
		return "", err
	}
	key := map[string]string{}
	for name, value := range row {
		c, err := findColumn(d, name)
		if err != nil {
			return "", err
		}
		key[strings.ToLower(c.Name)] = value
	}
	return s.keyDigest(ctx, d.StableName(), key)
}

func (s *Service) keyDigest(ctx context.Context, table string, key map[string]string) (string, error) {
	encoded, err := json.Marshal([]any{table, key})
	if err != nil {
		return "", err
	}
	return s.Tables.Digest(ctx, string(encoded))
}

// RowMetadata returns the catalog keys of the metadata that is attached to the rows whose key is a column with one of
// some values.
func (s *Service) RowMetadata(ctx context.Context, table, column string, values []string) ([]catalog.Key, error) {
	t := metadata.Target{Granularity: metadata.Row, Dataset: table}
	ofTable := metadata.ItemRange(t, true)
	ofTable.KeysOnly = true
	items, err := s.Store.List(ctx, ofTable)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	d, _, err := catalog.Read[catalog.Dataset](ctx, s.Store, catalog.DatasetKey(table))
	if err != nil {
		return nil, err
	}
	var keys []catalog.Key
	for _, value := range values {
		key := map[string]string{strings.ToLower(column): value}
		if t.Row, err = s.keyDigest(ctx, d.StableName(), key); err != nil {
			return nil, err
		}
		prefix := metadata.ItemRange(t, false).Prefix
		i := sort.Search(len(items), func(i int) bool { return items[i].ID >= prefix })
		for ; i < len(items) && strings.HasPrefix(items[i].ID, prefix); i++ {
			keys = append(keys, items[i].Key, t.Key())
		}
	}
	return keys, nil
}

// Attach adds a metadata item to a place.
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
	input, err := s.inputWithOwners(ctx, who, action, t.Dataset)
	if err != nil {
		return tagged, err
	}
	now := time.Now().UTC()
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		item := metadata.Item{ID: metadata.NewID(t, now), Target: t, Author: who.Name, Created: now}
		if missing != nil {
			return missing
		}
		if err := c.check(); err != nil {
			return err
		}
		tagged = putItem(change, who, item, c, nil)
		// A zone gets its node with the next run, and the item's edge cannot wait for that.
		if zone, err := s.zone(t.Zone); t.IsZone() && err == nil {
			change.PutJSON(t.Key(), zone)
		}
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

// putItem adds an item with new content to a change, and returns it with the ETag that it will have.
func putItem(
	change *catalog.Change,
	who policy.Principal,
	item metadata.Item,
	c Content,
	terms []string,
) contract.Tagged[metadata.Item] {
	item.Context = c.Context
	item.Category = c.Category
	item.Properties = c.Properties
	item.Editor = who.Name
	item.Updated = time.Now().UTC()
	metadata.Put(change, item, terms)
	return contract.Tagged[metadata.Item]{ETag: contract.ETag(change.Put[len(change.Put)-1]), Body: item}
}

// Items lists the metadata of a place, the oldest first. If only is not empty, it lists only items of that context.
// With parts, it includes the metadata of a dataset's columns and files, and of its rows if the principal may read
// them.
func (s *Service) Items(
	ctx context.Context,
	who policy.Principal,
	p Place,
	parts bool,
	only string,
	paging contract.Paging,
) (page contract.Page[metadata.Item], err error) {
	t, missing := s.target(ctx, who, p)
	if err := s.Guard.Permit(ctx, who, readMetadata, t.Dataset); err != nil {
		return page, err
	}
	if missing != nil {
		return page, missing
	}
	items := metadata.ItemRange(t, parts && t.Granularity == metadata.Table)
	page, err = contract.List[metadata.Item](ctx, s.Store, items, paging)
	page.Items = slices.DeleteFunc(page.Items, func(item metadata.Item) bool {
		return only != "" && item.Context != only
	})
	isRow := func(item metadata.Item) bool { return item.Target.Granularity == metadata.Row }
	firstRow := slices.IndexFunc(page.Items, isRow)
	if firstRow >= 0 && t.Granularity != metadata.Row && s.checkRowAccess(ctx, who, page.Items[firstRow]) != nil {
		page.Items = slices.DeleteFunc(page.Items, isRow)
	}
	return page, err
}

// checkRowAccess refuses an item on a row to a principal who may not query the row's table.
func (s *Service) checkRowAccess(ctx context.Context, who policy.Principal, item metadata.Item) error {
	if item.Target.Granularity != metadata.Row {
		return nil
	}
	d, _, err := s.resolve(ctx, contract.Ref{Name: item.Target.Dataset})
	if err != nil {
		return err
	}
	return s.Guard.Commit(ctx, s.queryInput(ctx, who, d), catalog.Change{})
}

// item reads a metadata item by its id. An item of the context "about" is not found this way.
func (s *Service) item(ctx context.Context, who policy.Principal, id string) (catalog.Node, metadata.Item, error) {
	n, err := s.node(ctx, metadata.Key(id))
	if err != nil {
		return n, metadata.Item{}, err
	}
	item, err := catalog.Decode[metadata.Item](n)
	if err != nil {
		return n, item, err
	}
	if n.Revision == 0 || item.Context == metadata.ContextAbout {
		return n, item, fault.New(fault.NotFound, "there is no metadata with the id %q", id)
	}
	return n, item, s.checkRowAccess(ctx, who, item)
}

// Item returns one item.
func (s *Service) Item(ctx context.Context, who policy.Principal, id string) (contract.Tagged[metadata.Item], error) {
	n, item, missing := s.item(ctx, who, id)
	if err := s.Guard.Permit(ctx, who, readMetadata, item.Target.Dataset); err != nil {
		return contract.Tagged[metadata.Item]{}, err
	}
	return contract.Tagged[metadata.Item]{ETag: contract.ETag(n), Body: item}, missing
}

// Replace gives an item new content, or deletes it if c is nil.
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
	input, err := s.inputWithOwners(ctx, who, action, item.Target.Dataset)
	if err != nil {
		return tagged, err
	}
	input.Author = item.Author
	if c == nil {
		input.Operation = "delete"
	}
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		if missing != nil {
			return missing
		}
		if err := contract.Replacing(change, n, ifMatch); err != nil {
			return err
		}
		if c == nil {
			change.Delete = append(change.Delete, n.Key)
			return nil
		}
		if c.Context != item.Context {
			return fault.Invalidf("the item's context is %q, and cannot change; attach a new item", item.Context)
		}
		if err := c.check(); err != nil {
			return err
		}
		tagged = putItem(change, who, item, *c, nil)
		return nil
	})
	return tagged, err
}
