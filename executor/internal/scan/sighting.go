package scan

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/scan/binder"
)

// origin is one of the two ways in which a system is read: "SYSTEM database" or "SYSTEM dbt".
type origin string

func databaseOrigin(system string) origin { return origin(system + " database") }

func dbtOrigin(system string) origin { return origin(system + " dbt") }

func (o origin) system() string {
	system, _, _ := strings.Cut(string(o), " ")
	return system
}

func (o origin) isDatabase() bool { return o == databaseOrigin(o.system()) }

// sighting is what one origin says about one dataset. It holds no value and no literal. Its JSON is a stored format.
type sighting struct {
	// Name is SCHEMA.TABLE.
	Name string `json:"name"`
	// Type is, for example, "view" or "dbt model".
	Type          string               `json:"type"`
	Documentation string               `json:"documentation,omitempty"`
	Owners        []string             `json:"owners,omitempty"`
	Columns       []sightedColumn      `json:"columns,omitempty"`
	PrimaryKey    []string             `json:"primary_key,omitempty"`
	ForeignKeys   []catalog.ForeignKey `json:"foreign_keys,omitempty"`
	// IsPersonal is set if dbt marks the dataset as a whole as holding personal data.
	IsPersonal bool `json:"is_personal,omitempty"`
	// Accumulates is set for a model whose table keeps its old rows and columns when it is built again.
	Accumulates bool `json:"accumulates,omitempty"`
	// File defines a dbt model, and Checksum identifies the version of it that Lineage was found in.
	File     string `json:"file,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	// Lineage is nil if nothing makes the dataset from others.
	Lineage *jobLineage `json:"lineage,omitempty"`
}

// sightedColumn is a column of a sighting.
type sightedColumn struct {
	Name          string `json:"name"`
	Type          string `json:"type,omitempty"`
	Documentation string `json:"documentation,omitempty"`
	// OnlyDocumented is set if dbt describes the column, and cannot say that it exists.
	OnlyDocumented bool `json:"only_documented,omitempty"`
	// Meta is the class in dbt's meta.
	Meta catalog.Class `json:"meta,omitempty"`
	impression
}

// impression is what a column's name and a sample of its values suggest.
type impression struct {
	// Detected is set if the detector has found personal data in the values.
	Detected bool `json:"detected,omitempty"`
	// Holds is, for example, "an e-mail address".
	Holds string `json:"holds,omitempty"`
	// Guess is the restricted class that the column seems to have, if any.
	Guess       catalog.Class `json:"guess,omitempty"`
	GuessReason string        `json:"guess_reason,omitempty"`
}

// jobLineage says how a view, a model or a source's query makes a dataset.
type jobLineage struct {
	// Job is the id by which edges name it.
	Job    string       `json:"job"`
	Inputs []string     `json:"inputs,omitempty"`
	Flows  []flow       `json:"flows,omitempty"`
	Uses   []binder.Use `json:"uses,omitempty"`
	// Expressions has those of the columns that are no copies, with their literals masked.
	Expressions map[string]string `json:"expressions,omitempty"`
	// Copies lists the columns whose values are only ever taken unchanged from others.
	Copies []string `json:"copies,omitempty"`
	// Coarse says why some columns are taken to depend on all columns of all inputs. Those are CoarseColumns or, if
	// that is empty, all.
	Coarse        string   `json:"coarse,omitempty"`
	CoarseColumns []string `json:"coarse_columns,omitempty"`
	// CallsUnknown is set if the job calls a function that may read other datasets than its inputs.
	CallsUnknown bool `json:"calls_unknown,omitempty"`
}

// flow leads from an input's column into one of the dataset's.
type flow struct {
	binder.Ref
	Into string `json:"into"`
	// Counted is set if only a count of the values flows.
	Counted bool `json:"counted,omitempty"`
}

// isComplete reports whether the SQL was bound, so that the dataset's columns follow from it.
func (l *jobLineage) isComplete() bool { return l.Coarse == "" || len(l.CoarseColumns) > 0 }

func (l *jobLineage) isCoarseFor(column string) bool {
	return l.Coarse != "" && (len(l.CoarseColumns) == 0 || slices.Contains(l.CoarseColumns, column))
}

// column returns the column of a name, or nil. It prefers the exact spelling. The sighting may be nil.
func (s *sighting) column(name string) *sightedColumn {
	if s == nil {
		return nil
	}
	i := slices.IndexFunc(s.Columns, func(c sightedColumn) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(s.Columns, func(c sightedColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return &s.Columns[i]
}

// isDerived reports whether a view or a model makes the dataset. A table's lineage covers only a part of it.
func (s *sighting) isDerived() bool { return s.Lineage != nil && s.Type != string(database.Table) }

// columnNames lists the columns that are known to exist or, if none is, those that are documented.
func (s *sighting) columnNames() []string {
	var existing, documented []string
	for _, c := range s.Columns {
		if c.OnlyDocumented {
			documented = append(documented, c.Name)
		} else {
			existing = append(existing, c.Name)
		}
	}
	if existing == nil {
		return documented
	}
	return existing
}
