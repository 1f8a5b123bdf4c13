package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// resolve finds the dataset that a reference names. It also returns the name of the referenced column, if any, as the
// caller spelled it.
func (s *Service) resolve(ctx context.Context, r contract.Ref) (d catalog.Dataset, column string, err error) {
	var ids []string
	column = r.Column
	parts := strings.SplitN(r.Name, ".", 3)
	switch {
	case r.Namespace == s.Namespace:
		ids = []string{strings.ToLower(r.Name)}
	case r.Namespace != "": // only an external dataset can match
	case catalog.IsExternalID(r.Name):
		id, inName := catalog.SplitColumnID(r.Name)
		ids = []string{cmp.Or(id, r.Name)}
		column = cmp.Or(column, inName)
	case len(parts) == 3 && r.Column == "":
		ids = []string{strings.ToLower(parts[0] + "." + parts[1])}
		column = parts[2]
	default:
		ids = []string{strings.ToLower(r.Name)}
	}
	// Some producers report an empty namespace, so an external dataset is tried in any case.
	for _, id := range append(ids, catalog.ExternalID(r.Namespace, r.Name)) {
		d, _, err = catalog.Read[catalog.Dataset](ctx, s.Store, catalog.DatasetKey(id))
		if err != nil || d.Name != "" {
			return d, column, err
		}
		column = r.Column
	}
	if d, column, err = s.resolveOutside(ctx, r); err != nil || d.Name != "" {
		return d, column, err
	}
	if r.Namespace != "" {
		return d, "", fault.New(fault.NotFound,
			"no lineage has been reported for %q in the namespace %q, and no scan has found it", r.Name, r.Namespace)
	}
	if err := s.misspeltOutside(ctx, r); err != nil {
		return d, "", err
	}
	return d, "", s.Tables.Missing(ctx, ids[0])
}

func findColumn(d catalog.Dataset, name string) (catalog.Column, error) {
	found, ok := d.ExactColumn(name)
	if !ok {
		return found, fault.New(fault.NotFound, "%s has no column %q%s",
			d.Name, name, suggest.Hint(name, d.ColumnNames()))
	}
	return found, nil
}

// resolveReadable resolves a dataset, provided that the principal may read its metadata. A denial wins over "not
// found".
func (s *Service) resolveReadable(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
) (catalog.Dataset, string, error) {
	d, column, missing := s.resolve(ctx, r)
	// Rules see the name as the catalog spells it, however it was asked for.
	if err := s.Guard.Permit(ctx, who, readMetadata, cmp.Or(d.Name, r.String())); err != nil {
		return d, "", err
	}
	return d, column, missing
}

// description adds the descriptions, owners, tags and terms to a dataset and its columns.
func (s *Service) description(d catalog.Dataset, abouts metadata.Abouts) contract.Description {
	if d.MetadataLocation != "" {
		d.MetadataLocation = s.Tables.Locate(d.MetadataLocation)
	}
	found := contract.Description{
		Dataset: d,
		ID:      d.Name,
		About:   abouts.Of(d.Name, ""),
		Columns: []contract.DescribedColumn{},
	}
	for _, c := range d.Columns {
		found.Columns = append(found.Columns, contract.DescribedColumn{Column: c, About: abouts.Of(d.Name, c.Name)})
	}
	found.Namespace, found.Name = catalog.SplitID(d.Name)
	return found
}

// Describe returns a dataset's current version. If the reference names a column, the result has only that column.
func (s *Service) Describe(ctx context.Context, who policy.Principal, r contract.Ref) (contract.Description, error) {
	d, name, err := s.resolveReadable(ctx, who, r)
	var characteristics []contract.Characteristic
	// A source that has not been loaded yet is not in the catalog, but its definition already states characteristics.
	maybeSource := d.Kind == catalog.Source && err == nil || fault.KindOf(err) == fault.NotFound
	if name == "" && maybeSource {
		id := cmp.Or(d.Name, strings.ToLower(r.String()))
		var readErr error
		characteristics, readErr = s.Overview.Characteristics(ctx, id)
		if readErr != nil {
			return contract.Description{}, readErr
		}
		if characteristics != nil {
			d.Name = id
			d.Kind = catalog.Source
			err = nil
		}
	}
	if err != nil {
		return contract.Description{}, err
	}
	accessList := s.Guard.AccessList(d)
	if name != "" {
		only, err := findColumn(d, name)
		if err != nil {
			return contract.Description{}, err
		}
		d.Columns = []catalog.Column{only}
	}
	abouts, err := metadata.ReadAbouts(ctx, s.Store, d.Name)
	if err != nil {
		return contract.Description{}, err
	}
	found := s.description(d, abouts)
	if found.Symlinks, err = s.symlinksOf(ctx, d.Name); err != nil {
		return found, err
	}
	if found.Orphaned, err = s.Lifecycle.IsOrphaned(ctx, d); err != nil {
		return found, err
	}
	if err := s.addFreshness(ctx, &found); err != nil {
		return found, err
	}
	found.Characteristics = characteristics
	found.Access = accessList
	err = s.addInherited(ctx, &found, d)
	return found, err
}

// Versions lists the versions that a table still has, the newest first.
func (s *Service) Versions(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	p contract.Paging,
) (contract.Page[catalog.Dataset], error) {
	d, _, err := s.resolveReadable(ctx, who, r)
	if err != nil {
		return contract.Page[catalog.Dataset]{}, err
	}
	versions := catalog.Range{Kind: catalog.KindVersion, Prefix: d.Name + "@", Descending: true}
	page, err := contract.List[catalog.Dataset](ctx, s.Store, versions, p)
	for i := range page.Items {
		page.Items[i].MetadataLocation = s.Tables.Locate(page.Items[i].MetadataLocation)
	}
	return page, err
}

// Reads lists who has read a table, the newest first.
func (s *Service) Reads(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	p contract.Paging,
) (page contract.Page[access.Read], err error) {
	d, _, missing := s.resolve(ctx, r)
	input, err := s.inputWithOwners(ctx, who, "read_reads", cmp.Or(d.Name, r.String()))
	if err != nil {
		return page, err
	}
	if err := s.Guard.Commit(ctx, input, catalog.Change{}); err != nil {
		return page, err
	}
	if missing != nil {
		return page, missing
	}
	return contract.List[access.Read](ctx, s.Store, access.Reads(d.Name), p)
}

// inputWithOwners returns the gate's input for an action on a dataset. It lists the dataset's owners, whom the policy
// may allow
// the action.
func (s *Service) inputWithOwners(
	ctx context.Context,
	who policy.Principal,
	action, dataset string,
) (policy.Input, error) {
	abouts, err := metadata.ReadAbouts(ctx, s.Store, dataset)
	return policy.Input{Action: action, Principal: who, Object: dataset, Owners: abouts.Of(dataset, "").Owners}, err
}

// Zones returns the zone model.
func (s *Service) Zones(ctx context.Context, who policy.Principal) (contract.Page[catalog.Zone], error) {
	return contract.Page[catalog.Zone]{Items: s.Guard.Zones}, s.Guard.Permit(ctx, who, readMetadata, "")
}
