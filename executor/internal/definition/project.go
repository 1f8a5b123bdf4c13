// Package definition reads and checks sluice.yaml and the files that it includes.
package definition

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

// Position is a line of a definition file, whose name is relative to the project.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Project is a checked definition. Names of zones and tables in it are lower-case.
type Project struct {
	Name string
	Dir  string // absolute
	// Digest is the hex SHA-256 over the names and contents of all definition files, and of the steps' SQL files.
	Digest     string
	Zones      []catalog.Zone
	Users      map[string]User
	Sources    map[string]*Source
	Sinks      map[string]*Sink
	Systems    []*System        // in file order
	Tables     map[string]Table // by "zone.table"
	Pipelines  []*Pipeline      // in file order
	Tests      []*Test          // in file order
	Webhooks   []Webhook
	Policy     Policy
	Encryption string // "sealed" or "storage"
	Storage    Storage
	// Catalog is the address of a Neo4j database, or "" or "sqlite".
	Catalog     string
	OpenLineage OpenLineage
	OIDC        *OIDC
	Kafka       Kafka
	// Memory is the most bytes that a run's steps may take at one time, or 0 for a share of the machine's.
	Memory int64
	// Parallel is the most steps that a run works on at one time, or 0 for as many as the machine has room for.
	Parallel int
	Spark    Spark
	Lagoon   *Lagoon
	// LagoonsTopic is the Kafka topic to which this project's lagoons forward rows, or "".
	LagoonsTopic string
	// FollowingTags are the tags that follow lineage, sorted.
	FollowingTags []string
	// Notes are warnings about what the files allow but probably do not mean.
	Notes []string

	templates map[string]*node
	// sqlFiles has the text of each file that a step or a template names.
	sqlFiles map[string]string
}

// Pipeline returns the pipeline of that name, or nil.
func (p *Project) Pipeline(name string) *Pipeline {
	if i := slices.IndexFunc(p.Pipelines, func(pipeline *Pipeline) bool { return pipeline.Name == name }); i >= 0 {
		return p.Pipelines[i]
	}
	return nil
}

// Steps returns the steps of all pipelines.
func (p *Project) Steps() (steps []*Step) {
	for _, pipeline := range p.Pipelines {
		steps = append(steps, pipeline.Steps...)
	}
	return steps
}

// Zone returns the zone of that name, without regard to case.
func (p *Project) Zone(name string) (catalog.Zone, bool) {
	name = strings.ToLower(name)
	i := slices.IndexFunc(p.Zones, func(zone catalog.Zone) bool { return zone.Name == name })
	if i < 0 {
		return catalog.Zone{}, false
	}
	return p.Zones[i], true
}

// User is a principal. Clearance holds zones, tables, sources as "source.NAME", or "*".
type User struct {
	Roles, Clearance []string
	// Attributes are what user_attribute gives in the user's queries.
	Attributes map[string]string
}

// Table holds the settings of one table. Readers are users or roles.
type Table struct {
	Readers   []string
	OnErase   OnErase
	Retention Retention
	// History is how long a replaced version is kept; 0 leaves that to the zone.
	History     time.Duration
	Schema      Schema
	PartitionBy []catalog.Partition
	// Delta is set if the table is published as Delta Lake too.
	Delta bool `json:",omitempty"`
	// Access says what readers without clearance see of the table.
	Access []Access `json:"-"`
	// Purposes are the only ones for which a clearance opens the table, and what is made of it.
	Purposes []string `json:",omitempty"`
	// Freshness is how long the table may go without new data before it is stale; 0 is for ever.
	Freshness time.Duration `json:"-"`
	// RenamedFrom is the name that the table had before, or "".
	RenamedFrom string `json:",omitempty"`
}

// Policy holds thresholds of the default policy; 0 is unset.
type Policy struct {
	MinK, MinL int
	// These thresholds decide when the detector's matches are too many to be chance.
	MatchShare, ManyMatches, ManyMatchesShare float64
	// Enforce names the rules whose warnings are denials.
	Enforce []string
	// MaxUnique is the share of a release's rows that may be singled out without a warning. It is nil if it is not set.
	MaxUnique *float64
	// PrivacyBudgets are by kind of subject.
	PrivacyBudgets map[string]PrivacyBudget
}

// Source is outside data.
type Source struct {
	Name    string
	File    string // a path or a glob, relative to the project
	Format  string // csv, xlsx, jsonl, json, parquet, iceberg, or "" to go by the extension
	Dialect dialect.Dialect
	// Stated holds the source's statements about itself, by the name of the characteristic.
	Stated map[string]string
	// Database or Blobs may take the place of File.
	Database *Database
	Blobs    *Blobs
	// Columns are the declared columns. Rest is the class declared for all others with "*", or "".
	Columns         []SourceColumn
	Rest            catalog.Class
	OneRowPerPerson bool
	// Of is the kind of person whom a row is about, if that is not its first subject.
	Of      string
	OnErase OnErase
	// Stream is set for a source of messages.
	Stream *Stream
	At     Position `json:"-"`
}

// SourceColumn is what a source declares about a column. Any part may be empty.
type SourceColumn struct {
	Name    string
	Class   catalog.Class
	Subject string
	Type    string // in DuckDB's spelling
	// Of, References and Unique are as declared.
	Of, References string
	Unique         bool
	// Key, Refers and Person are derived by linkSources, and mean what they do in catalog.Column. Person 0 is the
	// person whom the row is about.
	Key, Refers string
	Person      int
	At          Position `json:"-"`
}

// Pipeline is a group of steps, in file order.
type Pipeline struct {
	Name  string
	Steps []*Step
	// Include names the pipelines that run with it.
	Include []string
	// Submitted is set for a pipeline that came over the API, and for its steps.
	Submitted bool
}

// Step writes the table To, from the source From, the query SQL or a Command.
type Step struct {
	Name, Pipeline string
	From, SQL, To  string
	Area           catalog.Area
	Mode           string   // overwrite, append, merge or view; `mode: history` is a merge
	Feedback       []string // tables
	Anonymize      *Anonymize
	Waivers        []catalog.Waiver
	Merge          Merge
	Command        *Command
	Expectations   []Expectation
	// SQLParts says where the lines of SQL were written.
	SQLParts []SQLPart `json:"-"`
	// Spelling is To as it was written, in any case of letters.
	Spelling string `json:"-"`
	// Sink is set if To names a sink, as sink.NAME.
	Sink *Sink
	// Quarantine is set for the step that writes the rows which fail another step's expectations. OfMerge is set if
	// that other step is a merge.
	Quarantine, OfMerge bool
	// Guarded makes the area protected if the step reads protected data.
	Guarded bool
	// Steps with the same Group commit together. Shared is set if other steps write the table too.
	Group      string
	Shared     bool
	Retries    int
	RetryDelay time.Duration
	Streaming  `json:"-"`
	OnSpark    bool
	// SparkByDefault is set if OnSpark comes from the project's default, and not from the step.
	SparkByDefault bool `json:"-"`
	Submitted      bool
	// Description is for people, and in no digest.
	Description string `json:"-"`
	// ByHand is set for a saved query or an ingest, whose table has an author. Force lets it change another's.
	ByHand, Force bool     `json:"-"`
	At            Position `json:"-"`
}

// Command is a program that makes a step's result from its Inputs.
type Command struct {
	Run, Inputs, Env []string
	Format           string
	// Outputs holds the declared columns of each output table. Order lists those tables as they were declared.
	Outputs map[string][]catalog.Column
	Order   []string
}

// Expectation is a condition on each row, with what happens to a row that fails it: warn, drop, quarantine or fail.
type Expectation struct{ Name, Check, Action string }

// Anonymize is a step's anonymize block, with the defaults filled in.
type Anonymize struct {
	Subject        string
	K, L           int
	MaxSuppression float64
	Columns        []Technique // in file order
	Aggregate      *Aggregate
	// MaxShare is the most that the two largest contributors may make up of a measure's value, or 0 if it is not set.
	MaxShare float64 `json:",omitzero"`
	// Other is set if a report in plain SQL folds its small groups into one row. With Aggregate, see Aggregate.Other.
	Other bool `json:",omitzero"`
	// T is the most that a group's sensitive values may differ from the whole release's, or 0 if it is not set.
	T float64 `json:",omitzero"`
	// LocalRecoding is set if the levels of `auto` are chosen group by group.
	LocalRecoding bool `json:",omitzero"`
	// Privacy is set for a report that is differentially private.
	Privacy *Privacy `json:",omitzero"`
	At      Position `json:"-"`
}

// Technique changes one column. Only the fields of its Kind are set.
type Technique struct {
	Column string
	// Kind is drop, redact, pseudonymize, prefix, truncate, bucket, ranges, round or hierarchy.
	Kind      string
	Domain    string // of a pseudonym; the target table unless another is named
	Prefix    int
	Truncate  string // a unit such as "year", or a multiple such as "10 minutes"
	Bucket    float64
	Ranges    []float64 // strictly rising
	Round     int
	Hierarchy string // a file, relative to the project
	Level     int
	// Auto is set if the prefix, unit, width or level is to be searched for.
	Auto bool
	At   Position `json:"-"`
}

// Aggregate replaces rows by measures of their groups.
type Aggregate struct {
	By       []string
	Measures []Measure // in file order
	// Other is set if small groups are folded into one row, and not withheld.
	Other bool
}

// Measure is one function of one column.
type Measure struct {
	Name     string
	Function string // count, sum, avg, median, quantile, min or max
	Column   string // "" for count(*)
	Distinct bool
	Quantile float64
	At       Position `json:"-"`
}
