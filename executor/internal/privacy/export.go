package privacy

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/rowjson"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// ExportSubject returns what the lake holds about a person.
func (p *Privacy) ExportSubject(
	ctx context.Context, who policy.Principal, subject contract.Subject,
) (export contract.SubjectExport, err error) {
	input := policy.Input{Action: "export_subject", Principal: who, Object: subject.Kind}
	err = p.Guard.Attempt(ctx, input, func() error {
		export, err = p.exportSubject(ctx, who, subject)
		return err
	})
	return export, err
}

func (p *Privacy) exportSubject(
	ctx context.Context, who policy.Principal, subject contract.Subject,
) (contract.SubjectExport, error) {
	ctx = tables.Memoize(ctx)
	person, err := p.resolverOf(ctx, subject, []string{subject.Value})
	if err != nil {
		return contract.SubjectExport{}, err
	}
	defer person.sessions.close()
	if err := person.findValues(ctx); err != nil {
		return contract.SubjectExport{}, err
	}
	reached, err := person.findReach(ctx)
	if err != nil {
		return contract.SubjectExport{}, err
	}
	export := contract.SubjectExport{Subject: subject.Kind, Time: time.Now().UTC(), Tables: []contract.ExportedTable{}}
	for _, name := range reached.tableNames() {
		t := reached.tables[name]
		if columns := person.unsearchableColumns(t.Relation); len(columns) > 0 {
			reached.addUnreached("table", name, "its columns "+strings.Join(columns, ", ")+" have no key beside them")
		}
		exported, err := p.exportTable(ctx, who, person, t)
		if err != nil {
			return contract.SubjectExport{}, err
		}
		if len(exported.Rows)+len(exported.Earlier) > 0 {
			export.Tables = append(export.Tables, exported)
		}
	}
	// The principal's clearance reveals no file's name here, since the export is handed to a person who has none.
	export.Unreached = withFileNames(
		reached.unreachedWith(person.tablesOfOtherSubjects()),
		func(name string) string { return p.Reader.DeclaredName(ctx, name) },
	)
	return export, nil
}

func (p *Privacy) exportTable(
	ctx context.Context, who policy.Principal, person *resolver, t *lake.Table,
) (contract.ExportedTable, error) {
	exported := contract.ExportedTable{Table: t.Name, Rows: []json.RawMessage{}}
	var parts []lake.Part
	for _, part := range person.parts {
		if part.Name == t.Name && len(person.finder().Matches(part.Relation)) > 0 {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return exported, nil
	}
	if err := p.authorizeRead(ctx, who, t, parts); err != nil {
		return exported, err
	}
	seen := map[string]bool{}
	for _, part := range parts {
		matches := person.finder().Matches(part.Relation)
		for _, role := range slices.Sorted(maps.Keys(matches)) {
			// Equal current rows are each exported, unless they only mention the person.
			keepsRepeats := part.Current && !erasure.Mentioned(part.Relation, role)
			add := func(row json.RawMessage) {
				if seen[string(row)] && !keepsRepeats {
					return
				}
				seen[string(row)] = true
				if part.Current {
					exported.Rows = append(exported.Rows, row)
				} else {
					exported.Earlier = append(exported.Earlier, row)
				}
			}
			if err := person.eachRow(ctx, part, selectOwnValues(part, role, matches[role]), add); err != nil {
				return exported, err
			}
		}
	}
	abouts, err := metadata.ReadAbouts(ctx, p.Lake.Catalog, t.Name)
	if err != nil {
		return exported, err
	}
	about := abouts.Of(t.Name, "")
	exported.Purpose = about.Purpose
	exported.LegalBasis = about.LegalBasis
	return exported, nil
}

// authorizeRead asks the gate as for a query of the table, in each area that its parts lie in. A denial fails the whole
// export, since an answer that left a table out would be wrong.
func (p *Privacy) authorizeRead(ctx context.Context, who policy.Principal, t *lake.Table, parts []lake.Part) error {
	input := policy.Input{Action: "query", Operation: "export_subject", Principal: who, Object: t.Name}
	for _, part := range parts {
		if len(input.Inputs) == 0 || part.Area != input.Inputs[0].Area {
			input.Inputs = append(input.Inputs, p.Guard.Input(part.Dataset))
		}
	}
	var change catalog.Change
	read := access.Read{Principal: who.Name, Version: t.Version, Via: "query", Columns: t.ColumnNames()}
	access.NoteRead(&change, t.Name, read)
	return p.Guard.Commit(ctx, input, change)
}

// selectOwnValues selects the values of one of a row's persons. If the row is about them, and does not merely mention
// them, it also selects the values that are nobody's personal data.
func selectOwnValues(part lake.Part, person int, match string) string {
	isAboutThem := !erasure.Mentioned(part.Relation, person)
	var columns []string
	for _, c := range part.Columns {
		if c.Person == person || isAboutThem && !erasure.Personal(c) {
			columns = append(columns, sqltext.Name(c.Name))
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " " + part.From() + " WHERE " + match
}

// eachRow visits the rows of a SELECT as JSON objects.
func (r *resolver) eachRow(ctx context.Context, part lake.Part, selectSQL string, visit func(json.RawMessage)) error {
	var encoder rowjson.Encoder
	header := func(columns []catalog.Column) error {
		encoder = rowjson.NewEncoder(columns)
		return nil
	}
	row := func(values []any) error {
		encoded, err := encoder.Row(values)
		if err != nil {
			return err
		}
		visit(encoded)
		return nil
	}
	session, err := r.sessions.on(ctx, part)
	if err != nil {
		return err
	}
	return session.Query(ctx, selectSQL, header, row)
}
