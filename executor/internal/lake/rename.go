package lake

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/lineage"
)

// Renamed returns the table under another name, with its files where they are.
func (t *Table) Renamed(name string) *Table {
	renamed := &Table{Dataset: renamedDataset(t.Dataset, name), Memory: t.Memory.WithRenamedInput(t.Name, name)}
	renamed.Memory.Obsolete = nil
	return renamed
}

func renamedDataset(d catalog.Dataset, name string) catalog.Dataset {
	d.Identity = d.StableName()
	if d.Identity == name {
		d.Identity = ""
	}
	d.Relation = renamedRelation(d.Relation, name)
	return d
}

func renamedRelation(r catalog.Relation, name string) catalog.Relation {
	r.Columns = slices.Clone(r.Columns)
	for i, c := range r.Columns {
		if column, isOwn := strings.CutPrefix(c.Origin, r.Name+"."); isOwn {
			r.Columns[i].Origin = catalog.ColumnID(name, column)
		}
	}
	r.Name = name
	return r
}

// AddRename has a transaction give all the versions of a table the name of target, which must not exist, and drop the
// former name. It copies the table's files first, since a table's folder is named after it.
func (l *Lake) AddRename(
	ctx context.Context,
	tx *Transaction,
	former, target *Table,
	ofFormer, ofTarget Approval,
) error {
	r, err := l.NewRewrite(ctx, former.Name)
	if err != nil {
		return err
	}
	if r.Previous.Revisions != former.Revisions {
		return catalog.ErrConflict
	}
	r.Next = former.Renamed(target.Name)
	err = r.copyVersions(ctx)
	if err == nil {
		err = l.addRenamedNodes(ctx, tx, r, ofFormer)
	}
	if err != nil {
		r.Discard(ctx)
		return err
	}
	tx.Mutations = append(tx.Mutations, Mutation{
		Kind: Replace, Approval: ofTarget, Outcome: audit.Committed, Previous: target, Next: r.Next, Drafts: r.drafts,
	})
	return nil
}

// copyVersions writes the data files and the metadata of all versions into the folder of the rewrite's next name.
func (r *Rewrite) copyVersions(ctx context.Context) error {
	for i, v := range r.Versions {
		r.Versions[i] = renamedDataset(v, r.Next.Name)
	}
	if r.Next.View != "" {
		return nil // a view has no files, and keeps no old version
	}
	parts, err := r.lake.Parts(ctx, r.Versions...)
	if err != nil {
		return err
	}
	for _, part := range parts {
		draft, err := r.newDraft(ctx, part.Dataset)
		if err != nil {
			return err
		}
		for _, f := range part.Files {
			copied, err := draft.Copy(ctx, f)
			if err != nil {
				return err
			}
			r.replaced[f.Location] = []tables.DataFile{copied}
		}
	}
	return r.rewriteMetadata(ctx, r.Versions)
}

// addRenamedNodes adds all that the lake keeps beside a table's current version, under its next name, and drops the
// former one.
func (l *Lake) addRenamedNodes(ctx context.Context, tx *Transaction, r *Rewrite, ofFormer Approval) error {
	former, next := r.Previous, r.Next
	derivations, err := l.Derivations(ctx, former.Name)
	if err != nil {
		return err
	}
	sketches, _, err := catalog.Read[storedSketches](ctx, l.Catalog, sketchesKey(former.Name))
	if err != nil {
		return err
	}
	// The renamed table goes on from the positions in its sources, so the drop must not see those.
	leaving := &Table{Dataset: former.Dataset, Revisions: former.Revisions}
	leaving.Memory.Oldest = former.Memory.Oldest
	dropped, err := l.AddDrop(ctx, tx, leaving, ofFormer)
	if err != nil {
		return err
	}
	dropped.RenamedTo = next.Name

	change := &tx.Change
	change.Put = append(change.Put, r.Change.Put...)
	PutSketches(change, next.Name, sketches.Content)
	for i, d := range derivations.All {
		derivations.All[i].Result = renamedRelation(d.Result, next.Name)
	}
	derivations.Put(change, next.Name)
	// Other tables' derivations name the former table. As a copy of the renamed one, it passes later labels on to them.
	asCopy := Derivation{Analysis: lineage.Copy(next.Relation), Result: former.Relation}
	Derivations{All: []Derivation{asCopy}}.Put(change, former.Name)
	return nil
}

// WithRenamedInput returns the memory as it would be if a table that its steps read had always had another name.
func (m Memory) WithRenamedInput(former, name string) Memory {
	m.Writer = renameInWriter(m.Writer, former, name)
	m.WriterMemory = m.withRenamedStream(former, name)
	others := map[string]WriterMemory{}
	for writer, memory := range m.Others {
		others[renameInWriter(writer, former, name)] = memory.withRenamedStream(former, name)
	}
	m.Others = others
	read := map[string]string{}
	for input, stamp := range m.Read {
		if input == former {
			input = name
		}
		read[input] = stamp
	}
	m.Read = read
	return m
}

func (m WriterMemory) withRenamedStream(former, name string) WriterMemory {
	if m.StreamOf == former {
		m.StreamOf = name
	}
	if m.Join.Table == former {
		m.Join.Table = name
	}
	return m
}

// renameInWriter renames a table in the id of a step that writes one, which is "sql TABLE... [as STEP]" for a query.
func renameInWriter(writer, former, name string) string {
	inputs, isQuery := strings.CutPrefix(writer, "sql ")
	if !isQuery {
		return writer
	}
	inputs, step, hasStep := strings.Cut(inputs, " as ")
	names := strings.Split(inputs, " ")
	if i := slices.Index(names, former); i >= 0 {
		names[i] = name
	}
	slices.Sort(names)
	writer = "sql " + strings.Join(names, " ")
	if hasStep {
		writer += " as " + step
	}
	return writer
}
