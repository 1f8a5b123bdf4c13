package executor

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

const (
	readMetadata = "read_metadata"
	readAudit    = "read_audit"
)

// Describe returns the current version of a table, or a source as "source.NAME".
func (p *Project) Describe(ctx context.Context, who policy.Principal, name string) (catalog.Dataset, error) {
	if err := p.permit(ctx, who, readMetadata, name); err != nil {
		return catalog.Dataset{}, err
	}
	return p.dataset(ctx, name)
}

func (p *Project) dataset(ctx context.Context, name string) (catalog.Dataset, error) {
	name = strings.ToLower(name)
	d, revision, err := catalog.Read[catalog.Dataset](ctx, p.store, catalog.DatasetKey(name))
	if err == nil && revision == 0 {
		err = p.noSuchTable(ctx, name)
	}
	return p.locate(d), err
}

// locate points at the dataset's files where they are now, in case the project has been moved.
func (p *Project) locate(d catalog.Dataset) catalog.Dataset {
	if d.MetadataLocation != "" {
		d.MetadataLocation = p.lake.Locate(d.MetadataLocation)
	}
	return d
}

// Tables lists the lake's tables by name.
func (p *Project) Tables(ctx context.Context, who policy.Principal) ([]catalog.Dataset, error) {
	if err := p.permit(ctx, who, readMetadata, ""); err != nil {
		return nil, err
	}
	nodes, err := p.store.List(ctx, catalog.Range{Kind: catalog.KindDataset})
	if err != nil {
		return nil, err
	}
	found := []catalog.Dataset{}
	for _, n := range nodes {
		d, err := catalog.Decode[catalog.Dataset](n)
		if err != nil {
			return nil, err
		}
		if d.Kind == catalog.Table {
			found = append(found, p.locate(d))
		}
	}
	return found, nil
}

// Lineage explores the graph around "zone.table" or "zone.table.column".
func (p *Project) Lineage(ctx context.Context, who policy.Principal, name string, o lineage.Options) (lineage.Graph, error) {
	if err := p.permit(ctx, who, readMetadata, name); err != nil {
		return lineage.Graph{}, err
	}
	d, err := p.dataset(ctx, name)
	parts := strings.SplitN(name, ".", 3)
	if fault.KindOf(err) != fault.NotFound || len(parts) < 3 {
		if err != nil {
			return lineage.Graph{}, err
		}
		return lineage.Explore(ctx, p.store, d, "", o)
	}
	if d, err = p.dataset(ctx, parts[0]+"."+parts[1]); err != nil {
		return lineage.Graph{}, err
	}
	column, ok := d.Column(parts[2])
	if !ok {
		return lineage.Graph{}, fault.New(fault.NotFound, "%s has no column %q%s", d.Name, parts[2], suggest.Hint(parts[2], d.ColumnNames()))
	}
	return lineage.Explore(ctx, p.store, d, column.Name, o)
}

// Audit returns up to limit decisions before a sequence number, newest first. Before 0 starts at the newest.
func (p *Project) Audit(ctx context.Context, who policy.Principal, before int64, limit int) ([]catalog.AuditEntry, error) {
	if err := p.permit(ctx, who, readAudit, ""); err != nil {
		return nil, err
	}
	return p.trail.List(ctx, before, limit)
}

// VerifyAudit checks every link of the audit trail, and returns its last entry.
func (p *Project) VerifyAudit(ctx context.Context, who policy.Principal) (catalog.AuditEntry, error) {
	if err := p.permit(ctx, who, readAudit, ""); err != nil {
		return catalog.AuditEntry{}, err
	}
	return p.trail.Verify(ctx)
}
