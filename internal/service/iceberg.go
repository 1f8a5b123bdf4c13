package service

import (
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/policy"
)

// icebergInput returns the gate's input for reading a table's files. It has the action of a query, so that a project's
// rules on queries hold for Iceberg readers too.
func (s *Service) icebergInput(ctx context.Context, who policy.Principal, d catalog.Dataset) policy.Input {
	input := s.queryInput(ctx, who, d)
	input.Via = "iceberg"
	return input
}

// ReadableTables lists the tables of a zone whose files the principal may read.
func (s *Service) ReadableTables(
	ctx context.Context,
	who policy.Principal,
	zone string,
	p contract.Paging,
) (page contract.Page[string], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	keys, next, err := s.selectDatasets(ctx, who, "", search.Filter{"zone": zone, "area": string(catalog.Open)}, p)
	if err != nil {
		return page, err
	}
	nodes, err := s.Store.Get(ctx, keys...)
	if err != nil {
		return page, err
	}
	var decisions []catalog.AuditEntry
	for _, n := range nodes {
		d, err := catalog.Decode[catalog.Dataset](n)
		if err != nil {
			return page, err
		}
		entry, err := s.Guard.Judge(ctx, s.icebergInput(ctx, who, d))
		if err != nil {
			return page, err
		}
		entry.Outcome = audit.Listed
		if entry.Allowed && d.View == "" {
			page.Items = append(page.Items, d.Name)
		}
		decisions = append(decisions, entry)
	}
	page.NextCursor = next
	return page, s.Guard.Trail.Commit(ctx, catalog.Change{}, decisions...)
}

// LoadedTable is what an Iceberg reader needs to scan a table.
type LoadedTable struct {
	Location string          `json:"metadata-location"`
	Metadata json.RawMessage `json:"metadata"`
}

func (s *Service) openTable(ctx context.Context, who policy.Principal, name string) (catalog.Dataset, error) {
	d, column, err := s.resolveReadable(ctx, who, contract.Ref{Name: name})
	if err == nil && (d.Kind != catalog.Table || d.View != "" || column != "") {
		err = fault.New(fault.NotFound, "there is no table %s", name)
	}
	return d, err
}

// CheckTable fails if LoadTable would, but does not record a read.
func (s *Service) CheckTable(ctx context.Context, who policy.Principal, name string) error {
	d, err := s.openTable(ctx, who, name)
	if err != nil {
		return err
	}
	return s.Guard.Commit(ctx, s.icebergInput(ctx, who, d), catalog.Change{})
}

// LoadTable returns an open table's Iceberg metadata, which gives access to its files, and records the read.
func (s *Service) LoadTable(ctx context.Context, who policy.Principal, name string) (loaded LoadedTable, err error) {
	d, err := s.openTable(ctx, who, name)
	if err != nil {
		return loaded, err
	}
	var change catalog.Change
	read := access.Read{Principal: who.Name, Version: d.Version, Via: "iceberg", Columns: d.ColumnNames()}
	access.NoteRead(&change, d.Name, read)
	if err := s.Guard.Commit(ctx, s.icebergInput(ctx, who, d), change); err != nil {
		return loaded, err
	}
	loaded.Location = s.Tables.Locate(d.MetadataLocation)
	loaded.Metadata, err = s.Tables.Metadata(ctx, d)
	return loaded, err
}
