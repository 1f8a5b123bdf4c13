// Package dbt reads the artifacts that dbt writes: manifest.json, which has a project's models, and catalog.json,
// which has the columns that the database gave them.
package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

const maxArtifactBytes = 1 << 30

// Project is what the artifacts say.
type Project struct {
	Name string
	// Adapter is the kind of database, such as postgres.
	Adapter string
	// Relations are the models, snapshots, seeds and sources. Each comes after those that it depends on. An ephemeral
	// model is none, since its SQL is part of the models that read it.
	Relations []*Relation
	// Notes say what is missing from the artifacts, or is not understood.
	Notes []string
}

// Relation is a table or a view that dbt knows.
type Relation struct {
	// ID is dbt's, such as model.shop.customers. Kind is its first part.
	ID, Kind                string
	Database, Schema, Table string
	Description             string
	Owners                  []string
	// IsPersonal is set if the relation as a whole is marked as holding personal data.
	IsPersonal bool
	// File has its definition, and Checksum changes with that.
	File, Checksum string
	// SQL is "" unless the relation has been compiled. IsPython is set for a model that has none.
	SQL      string
	IsPython bool
	// Accumulates is set if the table may keep columns that its SQL does not give, as a snapshot does.
	Accumulates bool
	// Columns has those of catalog.json in their order, and then those that are only documented.
	Columns     []Column
	DependsOn   []*Relation
	PrimaryKey  []string
	ForeignKeys []ForeignKey
}

// IsDerived reports whether dbt makes the relation from others.
func (r *Relation) IsDerived() bool { return r.Kind == "model" || r.Kind == "snapshot" }

// Column is a column of a Relation.
type Column struct {
	Name, Type, Description string
	// Class comes from the column's meta, and may be "".
	Class catalog.Class
	// OnlyDocumented is set if catalog.json does not have the column.
	OnlyDocumented bool
}

// ForeignKey is what a relationships test checks.
type ForeignKey struct {
	Column, Referenced string
	To                 *Relation
}

// Read reads the artifacts in a folder. shownAs is the folder's name in messages.
func Read(dir, shownAs string) (Project, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return Project{}, fault.Invalidf("%s is a file; name its folder, %s", shownAs, filepath.Dir(shownAs))
	}
	var m manifest
	err := readArtifact(dir, shownAs, "manifest.json", &m)
	if errors.Is(err, fs.ErrNotExist) {
		return Project{}, missingManifest(dir, shownAs)
	}
	if err != nil {
		return Project{}, err
	}
	if m.Nodes == nil {
		return Project{}, fault.Invalidf("%s has no nodes, so it is not dbt's manifest; %s",
			filepath.Join(shownAs, "manifest.json"), generateHelp)
	}
	r := reader{manifest: m, relations: map[string]*Relation{}}
	r.project = Project{Name: cmp.Or(m.Metadata.ProjectName, "dbt"), Adapter: m.Metadata.AdapterType}
	err = readArtifact(dir, shownAs, "catalog.json", &r.catalog)
	if errors.Is(err, fs.ErrNotExist) {
		r.note("%s has no catalog.json, so some columns may not be known; %s", shownAs, generateHelp)
	} else if err != nil {
		return Project{}, err
	}
	for _, nodes := range []map[string]node{m.Sources, m.Nodes} {
		for _, id := range slices.Sorted(maps.Keys(nodes)) {
			r.relation(id)
		}
	}
	r.addForeignKeys()
	return r.project, nil
}

const generateHelp = "run `dbt docs generate`"

func missingManifest(dir, shownAs string) error {
	if _, err := os.Stat(filepath.Join(dir, "dbt_project.yml")); err == nil {
		return fault.Invalidf("%s is a dbt project, and not its artifacts; %s, and name %s",
			shownAs, generateHelp, filepath.Join(shownAs, "target"))
	}
	return fault.Invalidf("%s has no manifest.json; %s, and name dbt's target folder", shownAs, generateHelp)
}

func readArtifact(dir, shownAs, name string, into any) error {
	path, shown := filepath.Join(dir, name), filepath.Join(shownAs, name)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxArtifactBytes {
		return fault.Invalidf("%s must be a file of at most 1 GiB", shown)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fault.Invalidf("%s is not the JSON in UTF-8 that dbt writes (%v); wait for dbt to end, or %s",
			shown, err, generateHelp)
	}
	return nil
}
