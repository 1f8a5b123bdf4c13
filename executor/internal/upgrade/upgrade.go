// Package upgrade brings what an earlier release has stored up to date, when a project is opened.
package upgrade

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/executor/internal/runner"
)

// nameMigration gives aliases to the protected files that a catalog of format version 1 names in clear.
// Each node changes in a transaction of its own, and any part can be done twice.
type nameMigration struct {
	lake *lake.Lake
	// aliases is nil until a name needs one, since it takes the master key.
	aliases *alias.Book
	// protected has the tables that are loaded from protected files.
	protected map[string]bool
}

// HideFileNames replaces the names of protected files by aliases, unless that has been done.
func HideFileNames(ctx context.Context, l *lake.Lake, project *definition.Project) error {
	return once(ctx, l, lake.AliasesInUseKey, func() error { return hideFileNames(ctx, l, project) })
}

// once runs a migration and then sets its mark, unless the catalog has that. A new lake gets it with its first run.
func once(ctx context.Context, l *lake.Lake, mark catalog.Key, migrate func() error) error {
	_, markRevision, err := catalog.Read[struct{}](ctx, l.Catalog, mark)
	if err != nil || markRevision > 0 {
		return err
	}
	if hasRun, err := l.HasRun(ctx); err != nil || !hasRun {
		return err
	}
	if err := migrate(); err != nil {
		return err
	}
	var change catalog.Change
	change.PutJSON(mark, struct{}{})
	return l.Catalog.Commit(ctx, change)
}

func hideFileNames(ctx context.Context, l *lake.Lake, project *definition.Project) error {
	m := &nameMigration{lake: l, protected: map[string]bool{}}
	for _, s := range project.Steps() {
		source := project.Sources[s.From]
		if source != nil && source.File != "" && classes.IsProtected(project, source) {
			m.protected[s.To] = true
		}
	}
	if err := l.EachTable(ctx, func(t *lake.Table) error { return m.hideInTable(ctx, t) }); err != nil {
		return err
	}
	if err := hideInNodes(ctx, m, lake.KindErasure, m.namesInCertificate); err != nil {
		return err
	}
	return hideInNodes(ctx, m, runner.KindRun, m.messagesInReport)
}

// exposedText points at a text, within a node's body, that is to be replaced by an alias.
type exposedText struct {
	kind  alias.Kind
	table string
	text  *string
}

// replace puts aliases in the place of some texts in a body, and commits the body together with the aliases.
func (m *nameMigration) replace(
	ctx context.Context,
	change catalog.Change,
	key catalog.Key,
	body any,
	texts []exposedText,
) error {
	texts = slices.DeleteFunc(
		texts,
		func(e exposedText) bool { return *e.text == "" || alias.Pattern.MatchString(*e.text) },
	)
	if len(texts) == 0 {
		return nil
	}
	if m.aliases == nil {
		keyring, err := m.lake.Keys.Keyring(ctx)
		if err != nil {
			return err
		}
		m.aliases = alias.NewBook(keyring)
	}
	for _, e := range texts {
		*e.text = m.aliases.Add(e.kind, e.table, *e.text)
		if err := m.aliases.Store(&change, *e.text); err != nil {
			return err
		}
	}
	change.PutJSON(key, body)
	return m.lake.Catalog.Commit(ctx, change)
}

func (m *nameMigration) hideInTable(ctx context.Context, t *lake.Table) error {
	if len(t.Memory.AllFiles()) > 0 && (t.Area == catalog.Protected || t.Anonymized) {
		m.protected[t.Name] = true
	}
	if !m.protected[t.Name] {
		return nil
	}
	var names []exposedText
	for _, writer := range t.Memory.Writers() {
		for i := range writer.Files {
			names = append(names, exposedText{kind: alias.File, table: t.Name, text: &writer.Files[i].Name})
		}
	}
	var change catalog.Change
	change.Expect(catalog.DatasetKey(t.Name), t.Revisions.Dataset)
	return m.replace(ctx, change, lake.MemoryKey(t.Name), &t.Memory, names)
}

func (m *nameMigration) namesInCertificate(e *lake.Erasure) []exposedText {
	var names []exposedText
	for i, place := range e.Unreached {
		// The old certificate names the table only in this sentence.
		rest, isSource := strings.CutPrefix(place.Reason, "it was loaded into ")
		table, _, _ := strings.Cut(rest, ",")
		if isSource && m.protected[table] {
			names = append(names, exposedText{kind: alias.File, table: table, text: &e.Unreached[i].Name})
		}
	}
	return names
}

// messagesInReport returns whole messages, since nothing tells the name of a file that failed to load and is gone.
func (m *nameMigration) messagesInReport(report *runner.Report) []exposedText {
	var messages []exposedText
	for i := range report.Steps {
		s := &report.Steps[i]
		isProtectedIngest := s.Pipeline == "" && s.Name == "ingest" && s.Area == catalog.Protected
		if !isProtectedIngest && !m.protected[s.Target] {
			continue
		}
		messages = append(messages, exposedText{kind: alias.Note, table: s.Target, text: &s.Error})
		for n := range s.Notes {
			messages = append(messages, exposedText{kind: alias.Note, table: s.Target, text: &s.Notes[n]})
		}
	}
	return messages
}

// hideInNodes replaces the texts that find points at, in each node of a kind.
func hideInNodes[T any](ctx context.Context, m *nameMigration, kind string, find func(*T) []exposedText) error {
	page := catalog.Range{Kind: kind, Limit: 500}
	for {
		nodes, err := m.lake.Catalog.List(ctx, page)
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
			page.After = n.ID
		}
	}
}
