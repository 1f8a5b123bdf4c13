// Package onboard proposes a project for a database: a source and a load for each table, with keys, references and
// classes.
//
// It samples each table, and then works from the inventory in passes. It names the tables, links them by their foreign
// keys, and works out whom each table's rows are about. It compares the tables of people with their likely copies, does
// the last two passes again with the copies known, and declares the columns. Every guess comes with its reason, and a
// table is protected unless all its values were seen and nothing was found.
package onboard

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Proposal is what Propose suggests. Callers get it as an executor.DatabaseProposal, which describes the fields.
type Proposal struct {
	Sources    []Source
	Notes      []string
	Block      string
	Definition string
}

// Source is the declaration that is suggested for a table.
type Source struct {
	Name string `json:"name"`
	// Table is SCHEMA.TABLE, as the server spells it.
	Table string `json:"table"`
	// Area is where the table is to be loaded, and Reason says why.
	Area    catalog.Area `json:"area"`
	Reason  string       `json:"reason"`
	Columns []Column     `json:"columns"`
}

// Column is the declaration that is suggested for a column.
type Column struct {
	propose.Proposal
	References string `json:"references,omitempty"`
	Key        bool   `json:"key,omitempty"`
	Of         string `json:"of,omitempty"`
	Type       string `json:"type,omitempty"`

	// isDoubtful is set if the column is unclassified only because the sample could not tell.
	isDoubtful bool
}

// Propose reads the database whose URL an environment variable holds. It takes the relations that match a pattern, as
// TABLE or SCHEMA.TABLE with wildcards, or without patterns all tables.
func Propose(ctx context.Context, variable string, patterns []string) (Proposal, error) {
	if !definition.IsVariableName(variable) { // it may be the URL, so the error does not quote it
		return Proposal{}, fault.Invalidf("a database is named by an environment variable, such as SHOP_URL; " +
			"put the URL into one, and give the variable's name")
	}
	conn, err := database.Connect(ctx, variable)
	if err != nil {
		return Proposal{}, err
	}
	defer conn.Close()
	inventory, err := conn.Inventory(ctx)
	if err != nil {
		return Proposal{}, err
	}
	chosen, err := choose(inventory.Relations, patterns)
	if err != nil {
		return Proposal{}, err
	}
	s := newSchema(inventory, chosen, conn.SelectAs)
	if err := s.examine(ctx, conn, chosen); err != nil {
		return Proposal{}, err
	}
	return s.propose(ctx, variable, conn.SamplePairs)
}

// choose returns the names of the relations to load. A view is taken only by its exact name.
func choose(relations []database.Relation, patterns []string) (map[database.RelationName]bool, error) {
	chosen := map[database.RelationName]bool{}
	var names []string
	for _, r := range relations {
		names = append(names, r.FullName().String())
		if len(patterns) == 0 && r.Kind == database.Table {
			chosen[r.FullName()] = true
		}
	}
	for _, pattern := range patterns {
		found := false
		for _, r := range relations {
			if matches(pattern, r, r.Name) || matches(pattern, r, r.FullName().String()) {
				chosen[r.FullName()], found = true, true
			}
		}
		if !found {
			return nil, fault.Invalidf("no table matches %q; write TABLE or SCHEMA.TABLE as the server spells it%s",
				pattern, suggest.Hint(pattern, names))
		}
	}
	return chosen, nil
}

func matches(pattern string, r database.Relation, name string) bool {
	matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
	return pattern == name || matched && r.Kind == database.Table
}

// examine samples the chosen tables, and marks those that a load can read as loaded.
func (s *schema) examine(ctx context.Context, conn *database.Conn, chosen map[database.RelationName]bool) error {
	gate, err := policy.Load(ctx, "", nil)
	if err != nil {
		return err
	}
	for _, t := range s.tables {
		if !chosen[t.original.FullName()] {
			continue
		}
		if len(t.Columns) == 0 {
			s.note("left out: %s has no columns", t.FullName())
			continue
		}
		probe, err := conn.Probe(ctx, t.original)
		if err != nil {
			return err
		}
		if probe.Refusal != "" {
			s.note("left out: %s", probe.Refusal)
			continue
		}
		sample, err := conn.Sample(ctx, t.original)
		if err != nil {
			return err
		}
		if sample.Failure != "" {
			s.note("classified by its names alone: %s", sample.Failure)
		}
		if err := t.takeSample(ctx, gate, sample, probe.Unfit); err != nil {
			return err
		}
		decimals, err := conn.FitDecimals(ctx, t.original)
		if err != nil {
			return err
		}
		for i, c := range t.original.Columns {
			t.columns[i].Type = cmp.Or(t.columns[i].Type, decimals[c.Name])
		}
	}
	return nil
}

// propose runs the passes over the examined tables.
func (s *schema) propose(ctx context.Context, variable string, read samplePairs) (Proposal, error) {
	loaded := slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool { return !t.loaded })
	if len(loaded) == 0 {
		return Proposal{}, s.nothingToLoad(variable)
	}
	s.nameTables()
	s.linkTables()
	s.findPeople()
	if err := s.findCopies(ctx, read); err != nil {
		return Proposal{}, err
	}
	s.forgetGuesses()
	s.linkTables()
	s.findPeople()
	s.addCompositeKeys()
	var sources []Source
	for _, t := range loaded {
		t.declare()
		sources = append(sources, t.source)
	}
	s.noteDoubtfulCopies()
	s.noteUnreachable()
	block := sourcesBlock(variable, loaded)
	return Proposal{
		Sources:    sources,
		Notes:      s.notes,
		Block:      block,
		Definition: s.definitionText(variable, block, sources),
	}, nil
}

func (s *schema) nothingToLoad(variable string) error {
	if len(s.notes) > 0 {
		return fault.Invalidf("the database of %s has no table to load; %s", variable, s.notes[len(s.notes)-1])
	}
	return fault.Invalidf("the user of %s sees no table; check the database's name in the URL, and grant SELECT",
		variable)
}

func (s *schema) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
