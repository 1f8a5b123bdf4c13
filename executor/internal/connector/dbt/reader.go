package dbt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reader turns the artifacts into a Project.
type reader struct {
	manifest manifest
	catalog  warehouseCatalog
	project  Project
	// relations has the nodes that have been visited. It is nil for one that is no relation.
	relations map[string]*Relation
}

func (r *reader) note(format string, args ...any) {
	r.project.Notes = append(r.project.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) node(id string) (node, builtTable) {
	if source, isSource := r.manifest.Sources[id]; isSource {
		return source, r.catalog.Sources[id]
	}
	return r.manifest.Nodes[id], r.catalog.Nodes[id]
}

func (n node) isEphemeral() bool { return n.Config.Materialized == "ephemeral" }

// relation adds a node to the project after all that it depends on, and returns it. It returns nil for a node that is
// no table or view.
func (r *reader) relation(id string) *Relation {
	if known, isVisited := r.relations[id]; isVisited {
		return known
	}
	n, built := r.node(id)
	if n.isEphemeral() && slices.ContainsFunc(r.columns(id, n, built), func(c Column) bool { return c.Class != "" }) {
		r.note("%s is ephemeral, so the classes in its meta reach no table; give them to the columns that it reads", id)
	}
	if !slices.Contains([]string{"model", "snapshot", "seed", "source"}, n.ResourceType) || n.isEphemeral() {
		r.relations[id] = nil
		return nil
	}
	relation := &Relation{
		ID:          id,
		Kind:        n.ResourceType,
		Database:    n.Database,
		Schema:      n.Schema,
		Table:       cmp.Or(n.Identifier, n.Alias, n.Name),
		Description: cmp.Or(n.Description, built.Metadata.Comment),
		Owners:      r.owners(n),
		IsPersonal:  n.meta().saysPersonal(),
		File:        n.File,
		Checksum:    n.Checksum.Checksum,
		IsPython:    n.Language == "python",
		Accumulates: n.ResourceType == "snapshot" || n.Config.Materialized == "incremental",
		Columns:     r.columns(id, n, built),
		PrimaryKey:  n.PrimaryKey,
	}
	if !relation.IsPython {
		relation.SQL = strings.TrimSpace(cmp.Or(n.CompiledCode, n.CompiledSQL))
	}
	r.relations[id] = relation
	r.addDependencies(relation, n, map[string]bool{})
	r.project.Relations = append(r.project.Relations, relation)
	return relation
}

// addDependencies adds what a node depends on. An ephemeral model is part of the relation that reads it.
func (r *reader) addDependencies(to *Relation, n node, seen map[string]bool) {
	for _, id := range n.DependsOn.Nodes {
		if seen[id] {
			continue
		}
		seen[id] = true
		if input, _ := r.node(id); input.isEphemeral() {
			to.Checksum += input.Checksum.Checksum
			r.addDependencies(to, input, seen)
		} else if relation := r.relation(id); relation != nil {
			to.DependsOn = append(to.DependsOn, relation)
		}
	}
}

func (r *reader) owners(n node) []string {
	owners := slices.Concat(texts(n.meta()["owner"]), texts(n.meta()["owners"]), texts(n.SourceMeta["owner"]))
	for _, group := range r.manifest.Groups {
		if group.Name == n.Group {
			names := slices.Concat(texts(group.Owner["name"]), []string{group.Name})
			owners = append(owners, names[0])
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

func (r *reader) columns(id string, n node, built builtTable) (columns []Column) {
	inOrder := func(a, b string) int {
		return cmp.Or(cmp.Compare(built.Columns[a].Index, built.Columns[b].Index), cmp.Compare(a, b))
	}
	for _, key := range slices.SortedFunc(maps.Keys(built.Columns), inOrder) {
		c := built.Columns[key]
		columns = append(columns, Column{Name: cmp.Or(c.Name, key), Type: c.Type, Description: c.Comment})
	}
	for _, key := range slices.Sorted(maps.Keys(n.Columns)) {
		documented := n.Columns[key]
		name := strings.Trim(cmp.Or(documented.Name, key), "\"`")
		i := slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 {
			i = len(columns)
			columns = append(columns, Column{Name: name, Type: documented.DataType, OnlyDocumented: true})
		}
		class, isUnderstood := documented.meta().class()
		if !isUnderstood {
			r.note("the meta of %s.%s names no class, so it is unclassified; "+
				"write `sluice: {class: identifier}`, or quasi, sensitive or public", id, name)
		}
		columns[i].Class = class
		columns[i].Description = cmp.Or(documented.Description, columns[i].Description)
	}
	return columns
}

// addForeignKeys takes each relationships test of a model for a foreign key.
func (r *reader) addForeignKeys() {
	for _, id := range slices.Sorted(maps.Keys(r.manifest.Nodes)) {
		test := r.manifest.Nodes[id]
		from := r.relations[test.AttachedNode]
		referenced, _ := test.TestMetadata.Kwargs["field"].(string)
		if test.TestMetadata.Name != "relationships" || from == nil || referenced == "" {
			continue
		}
		key := ForeignKey{Column: test.ColumnName, Referenced: referenced, To: from}
		for _, other := range test.DependsOn.Nodes {
			if other != test.AttachedNode {
				key.To = r.relations[other]
			}
		}
		if key.To != nil {
			from.ForeignKeys = append(from.ForeignKeys, key)
		}
	}
}
