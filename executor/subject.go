package executor

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/rowjson"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

func (l lakeView) ExportSubject(
	ctx context.Context,
	who policy.Principal,
	subject contract.Subject,
) (export contract.SubjectExport, err error) {
	err = l.guard.Attempt(
		ctx,
		policy.Input{Action: "export_subject", Principal: who, Object: subject.Kind},
		func() error {
			export, err = l.exportSubject(ctx, who, subject)
			return err
		},
	)
	return export, err
}

func (l lakeView) exportSubject(
	ctx context.Context,
	who policy.Principal,
	subject contract.Subject,
) (export contract.SubjectExport, err error) {
	s, err := l.newInquiry(ctx, subject)
	if err == nil {
		err = s.locate(ctx)
	}
	if err != nil {
		return export, err
	}
	reached, err := s.reach(ctx)
	if err != nil {
		return export, err
	}
	export = contract.SubjectExport{Subject: subject.Kind, Time: time.Now().UTC(), Tables: []contract.ExportedTable{}}
	for _, name := range slices.Sorted(maps.Keys(reached.tables)) {
		t := reached.tables[name]
		if columns := s.unmatched(t.Relation); len(columns) > 0 {
			reached.leave("table", name, "its columns "+strings.Join(columns, ", ")+" have no key beside them")
		}
		exported, err := s.export(ctx, who, t)
		if err != nil {
			return export, err
		}
		if len(exported.Rows)+len(exported.Earlier) > 0 {
			export.Tables = append(export.Tables, exported)
		}
	}
	export.Unreached = append([]contract.Unreached{}, reached.outside...)
	return export, nil
}

// export reads a table as any query of it does: an answer that left one out would be wrong.
func (s *inquiry) export(ctx context.Context, who policy.Principal, t *table) (contract.ExportedTable, error) {
	exported := contract.ExportedTable{Table: t.Name, Rows: []json.RawMessage{}}
	parts := slices.DeleteFunc(
		slices.Clone(s.parts),
		func(p part) bool { return p.Name != t.Name || len(s.found.Matches(p.Relation)) == 0 },
	)
	if len(parts) == 0 {
		return exported, nil
	}
	var read catalog.Change
	access.NoteRead(
		&read,
		t.Name,
		access.Read{Principal: who.Name, Version: t.Version, Via: "query", Columns: t.ColumnNames()},
	)
	input := policy.Input{Action: "query", Principal: who, Object: t.Name}
	for _, part := range parts {
		if judged := s.guard.Input(part.Dataset); len(input.Inputs) == 0 || judged.Area != input.Inputs[0].Area {
			input.Inputs = append(input.Inputs, judged)
		}
	}
	if err := s.guard.Commit(ctx, input, read); err != nil {
		return exported, err
	}
	seen := map[string]bool{}
	for _, part := range parts {
		matches := s.found.Matches(part.Relation)
		for _, person := range slices.Sorted(maps.Keys(matches)) {
			err := s.eachRow(ctx, part, theirs(part, person, matches[person]), func(row json.RawMessage) {
				if part.current && (!seen[string(row)] || !erasure.Mentioned(part.Relation, person)) {
					exported.Rows = append(exported.Rows, row)
				} else if !seen[string(row)] {
					exported.Earlier = append(exported.Earlier, row)
				}
				seen[string(row)] = true
			})
			if err != nil {
				return exported, err
			}
		}
	}
	abouts, err := metadata.ReadAbouts(ctx, s.store, t.Name)
	exported.Purpose, exported.LegalBasis = abouts.Of(t.Name, "").Purpose, abouts.Of(t.Name, "").LegalBasis
	return exported, err
}

// theirs selects a person's own values and, from a row that is about them, what is not anyone's personal data.
func theirs(in part, person int, match string) string {
	var columns []string
	for _, c := range in.Columns {
		if c.Person == person || !erasure.Mentioned(in.Relation, person) && !erasure.Personal(c) {
			columns = append(columns, sqltext.Name(c.Name))
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " " + in.all() + " WHERE " + match
}

func (s *inquiry) eachRow(ctx context.Context, in part, query string, visit func(json.RawMessage)) error {
	return s.within(ctx, in, s.options, func(session *engine.Session) error {
		var encoder rowjson.Encoder
		return session.Query(ctx, query, func(columns []catalog.Column) error {
			encoder = rowjson.NewEncoder(columns)
			return nil
		}, func(values []any) error {
			row, err := encoder.Row(values)
			visit(row)
			return err
		})
	})
}
