package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// aliasesInUseKey marks a catalog that has no names of protected files in clear, as those of the first release do.
var aliasesInUseKey = catalog.Key{Kind: "setting", ID: "aliases"}

// nameMigration gives aliases to the files that an older catalog names. Each node changes in a transaction of its own,
// and any part can be done twice.
type nameMigration struct {
	*Project
	aliases aliasBook
	// hidden holds the tables that are loaded from protected files.
	hidden map[string]bool
}

func (p *Project) hideOldFileNames(ctx context.Context) error {
	nodes, err := p.store.Get(ctx, aliasesInUseKey, rulesKey)
	if err != nil {
		return err
	}
	done, hasRun := nodes[0].Revision > 0, nodes[1].Revision > 0
	if done || !hasRun {
		return nil
	}
	m := &nameMigration{Project: p, hidden: map[string]bool{}}
	for _, step := range p.definition.Steps() {
		if s := p.definition.Sources[step.From]; s != nil && s.File != "" &&
			p.isProtected(task{Step: step, source: s}) {
			m.hidden[step.To] = true
		}
	}
	if err := p.eachTable(ctx, func(t *table) error { return m.hideInTable(ctx, t) }); err != nil {
		return err
	}
	if err := migrateNodes(ctx, m, kindErasure, m.hideInCertificate); err != nil {
		return err
	}
	if err := migrateNodes(ctx, m, kindRun, m.hideInReport); err != nil {
		return err
	}
	var change catalog.Change
	change.PutJSON(aliasesInUseKey, struct{}{})
	return p.store.Commit(ctx, change)
}

// hiddenText is a text to replace by an alias.
type hiddenText struct {
	kind, table string
	text        *string
}

// replace puts aliases in the place of texts, and commits them with the node that has the texts.
func (m *nameMigration) replace(
	ctx context.Context,
	change catalog.Change,
	key catalog.Key,
	body any,
	texts []hiddenText,
) error {
	texts = slices.DeleteFunc(
		texts,
		func(h hiddenText) bool { return *h.text == "" || aliasPattern.MatchString(*h.text) },
	)
	if len(texts) == 0 {
		return nil
	}
	if m.aliases.keys == nil {
		keys, err := m.keyring(ctx)
		if err != nil {
			return err
		}
		m.aliases = newAliasBook(keys)
	}
	for _, h := range texts {
		*h.text = m.aliases.add(h.kind, h.table, *h.text)
		if err := m.aliases.store(&change, *h.text); err != nil {
			return err
		}
	}
	change.PutJSON(key, body)
	return m.store.Commit(ctx, change)
}

func (m *nameMigration) hideInTable(ctx context.Context, t *table) error {
	if len(t.memory.allFiles()) > 0 && (t.Area == catalog.Protected || t.Anonymized) {
		m.hidden[t.Name] = true
	}
	if !m.hidden[t.Name] {
		return nil
	}
	var names []hiddenText
	add := func(files []loadedFile) {
		for i := range files {
			names = append(names, hiddenText{fileAlias, t.Name, &files[i].Name})
		}
	}
	add(t.memory.Files)
	for _, other := range t.memory.Others {
		add(other.Files)
	}
	var change catalog.Change
	change.Expect(catalog.DatasetKey(t.Name), t.revision)
	return m.replace(ctx, change, memoryKey(t.Name), &t.memory, names)
}

func (m *nameMigration) hideInCertificate(c *storedErasure) (names []hiddenText) {
	for i, u := range c.Unreached {
		rest, loaded := strings.CutPrefix(u.Reason, "it was loaded into ")
		table, _, _ := strings.Cut(rest, ",")
		if loaded && m.hidden[table] {
			names = append(names, hiddenText{fileAlias, table, &c.Unreached[i].Name})
		}
	}
	return names
}

// hideInReport hides whole messages, since nothing tells the name of a file that failed to load and is gone.
func (m *nameMigration) hideInReport(report *Report) (texts []hiddenText) {
	for i := range report.Steps {
		step := &report.Steps[i]
		isProtectedIngest := step.Pipeline == "" && step.Name == "ingest" && step.Area == catalog.Protected
		if !isProtectedIngest && !m.hidden[step.Target] {
			continue
		}
		texts = append(texts, hiddenText{noteAlias, step.Target, &step.Error})
		for n := range step.Notes {
			texts = append(texts, hiddenText{noteAlias, step.Target, &step.Notes[n]})
		}
	}
	return texts
}

// migrateNodes replaces what find points at in each node of a kind.
func migrateNodes[T any](ctx context.Context, m *nameMigration, kind string, find func(*T) []hiddenText) error {
	for after := ""; ; {
		nodes, err := m.store.List(ctx, catalog.Range{Kind: kind, After: after, Limit: 500})
		if err != nil || len(nodes) == 0 {
			return err
		}
		for _, n := range nodes {
			body, err := catalog.Decode[T](n)
			if err != nil {
				return err
			}
			var change catalog.Change
			change.Expect(n.Key, n.Revision)
			if err := m.replace(ctx, change, n.Key, &body, find(&body)); err != nil {
				return err
			}
			after = n.ID
		}
	}
}
