package policy

import (
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Input is the document that policies see as `input`. docs/policy.md describes each field.
type Input struct {
	Action    string    `json:"action"`
	Principal Principal `json:"principal"`
	// Object is what the action is about. Owners are its owners, and Author made or started it.
	Object string   `json:"object,omitempty"`
	Owners []string `json:"owners,omitempty"`
	Author string   `json:"author,omitempty"`
	// Operation is set where one action covers several, such as "revoke" for manage_clearances.
	Operation string `json:"operation,omitempty"`
	// Class is the class that a reclassification gives, or "none". Reason is the steward's reason for a
	// reclassification, for lifting tombstones, or for taking a tag away.
	Class  catalog.Class `json:"class,omitempty"`
	Reason string        `json:"reason,omitempty"`
	// Tags are the tags that follow lineage and are being taken away.
	Tags []string `json:"tags,omitempty"`
	// Clearance is the clearance that is being requested, approved or revoked.
	Clearance *Grant `json:"clearance,omitempty"`
	// Via is "iceberg" for a query that reads a table's files itself.
	Via string `json:"via,omitempty"`
	// Phase is "before" a step runs or "after" its result has been measured.
	Phase string `json:"phase,omitempty"`
	Step  *Step  `json:"step,omitempty"`
	// SQL has its literals masked.
	SQL       string     `json:"sql,omitempty"`
	Source    string     `json:"source,omitempty"`
	Inputs    []Table    `json:"inputs"`
	Target    *Target    `json:"target,omitempty"`
	Anonymize *Anonymize `json:"anonymize,omitempty"`
	// Report is set for a report in plain SQL. For another step, it may show what a report would make of it.
	Report  *Report  `json:"report,omitempty"`
	Waivers []Waiver `json:"waivers,omitempty"`
	// Today is set where there are waivers, so that a decision can be repeated from its input.
	Today    string                  `json:"today,omitempty"`
	Measured *Measured               `json:"measured,omitempty"`
	Zones    map[string]catalog.Zone `json:"zones,omitempty"`
	// Release is set if the table that is to be restored is a release.
	Release bool `json:"release,omitempty"`
	// Shipment is set when a lagoon's rows are about to be taken.
	Shipment *Shipment `json:"shipment,omitempty"`
	// Profile is set when a table's profile is about to show the ranges of its columns.
	Profile *Profile `json:"profile,omitempty"`
	// Spending is set if the step would release a private report with new noise.
	Spending []Spending `json:"spending,omitempty"`
	// Outside is set when a scan asks about a dataset. Whatever the rules object to is then a finding.
	Outside *Outside `json:"outside,omitempty"`
}

// Shipment is some rows of a lagoon's table, beside the lake's source that is to take them.
type Shipment struct {
	Table     string `json:"table"`
	Protected bool   `json:"protected"`
	Source    string `json:"source"`
	// OpenTargets are the open tables that the lake loads the source into.
	OpenTargets []string        `json:"open_targets,omitempty"`
	Columns     []ShippedColumn `json:"columns,omitempty"`
}

// ShippedColumn has a column's labels in the lagoon, and the ones that the lake's source declares for it.
type ShippedColumn struct {
	Name            string        `json:"name"`
	Class           catalog.Class `json:"class"`
	Subject         string        `json:"subject,omitempty"`
	DeclaredClass   catalog.Class `json:"declared_class"`
	DeclaredSubject string        `json:"declared_subject,omitempty"`
}

// Profile is a table whose profile is shown.
type Profile struct {
	Area    catalog.Area     `json:"area"`
	Columns []catalog.Column `json:"columns"`
}

// Waiver is a step's waiver, with the roles of who approved it.
type Waiver struct {
	catalog.Waiver
	ApproverRoles []string `json:"approver_roles"`
}

// Principal is who acts.
type Principal struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	// Clearance lists the zones and tables whose protected data the principal may read; "*" is all.
	Clearance []string `json:"clearance"`
	// Grants are the principal's approved clearances that have not expired. They are set only if the action needs
	// clearance.
	Grants []Grant `json:"grants,omitempty"`
	// Attributes are what user_attribute gives in the principal's queries. They may be personal data, so they reach
	// neither the rules nor the audit trail.
	Attributes map[string]string `json:"-"`
}

// Grant is a clearance for a purpose and a time.
type Grant struct {
	ID         string    `json:"id"`
	Scope      string    `json:"scope" doc:"A zone, a table or source.NAME"`
	Purpose    string    `json:"purpose"`
	Expires    time.Time `json:"expires,omitzero"`
	ApprovedBy string    `json:"approved_by,omitempty"`
}

// Step names the step that writes.
type Step struct {
	Pipeline   string   `json:"pipeline"`
	Name       string   `json:"name"`
	Mode       string   `json:"mode"`
	Type       string   `json:"type"`
	Operations []string `json:"operations,omitempty"`
	// Summaries are the result's columns that sum up several rows, as a sum or a count does.
	Summaries []string `json:"summaries,omitempty"`
	// Command is the program that the step runs, if any.
	Command string `json:"command,omitempty"`
	// Sink is set if the target is outside the lake.
	Sink *Sink `json:"sink,omitempty"`
	// Origin is "files" for the project's own steps, and "api" for one that nobody has reviewed.
	Origin string `json:"origin"`
	// ProtectedSource is set if the step loads a source that holds restricted data.
	ProtectedSource bool `json:"protected_source,omitempty"`
	// Upload is set if the step loads files that its principal has sent.
	Upload bool `json:"upload,omitempty"`
	// Force is set if the principal means to change the target, whoever its author is.
	Force bool `json:"force,omitempty"`
	// LostColumns are the target's columns that the step's rows lack, and that other steps read.
	LostColumns []LostColumn `json:"lost_columns,omitempty"`
}

// LostColumn is a column that stays NULL in a step's rows. ReadBy names the steps that read it, as PIPELINE/NAME.
type LostColumn struct {
	Name   string   `json:"name"`
	ReadBy []string `json:"read_by"`
}

// Sink is a place outside the lake, as it is declared. Its name and area are the target's.
type Sink struct {
	Kind string `json:"kind"`
	// FromAPI lists the modes in which a step from the API may write it.
	FromAPI []string `json:"from_api"`
}

// Table is a table that is read.
type Table struct {
	Name     string       `json:"name"`
	Zone     string       `json:"zone"`
	Area     catalog.Area `json:"area"`
	Version  int64        `json:"version,omitempty"`
	Readers  []string     `json:"readers,omitempty"`
	Feedback bool         `json:"feedback,omitempty"`
	// Closed is set for a table that no longer meets the policy.
	Closed bool `json:"closed,omitempty"`
	// Subjects are its subject columns.
	Subjects []string `json:"subjects,omitempty"`
	// People is set if the table has people's rows.
	People bool `json:"people,omitempty"`
	// Limited is set if the table has an `access` list or its own `purposes`, is a view over such a table, or has
	// the rows that were set aside from one. It then needs clearance or an entry, even if it is open.
	Limited bool `json:"limited,omitempty"`
	// Access is the table's list, and Restricted has its restricted columns. Both are set only if the reader can be
	// given masked rows. Named has the hidden columns that the statement has asked for.
	Access     []catalog.Access `json:"access,omitempty"`
	Restricted []string         `json:"restricted,omitempty"`
	Named      []string         `json:"named,omitempty"`
	// Author and MadeFrom are as in catalog.Dataset.
	Author   string   `json:"author,omitempty"`
	MadeFrom []string `json:"made_from,omitempty"`
	// Purposes are those for which a clearance opens the table: the ones that all tables in PurposesFrom declare.
	// It is nil if any purpose will do. OriginPurposes has the same for each of MadeFrom that has some.
	Purposes       []string            `json:"purposes,omitzero"`
	PurposesFrom   []string            `json:"purposes_from,omitempty"`
	OriginPurposes map[string][]string `json:"origin_purposes,omitempty"`
	About
	Columns []InputColumn `json:"columns,omitempty"`
}

// About is what people have said of a table or a column in the catalog. Its tags include those that have followed
// lineage to it.
type About struct {
	Tags       []string `json:"tags,omitzero"`
	Terms      []string `json:"terms,omitzero"`
	Owners     []string `json:"owners,omitzero"`
	Purpose    string   `json:"purpose,omitempty"`
	LegalBasis string   `json:"legal_basis,omitempty"`
}

// InputColumn is a column of a table that is read.
type InputColumn struct {
	Name    string          `json:"name"`
	Classes []catalog.Class `json:"classes"`
	// Used is set if the action shows the column's values or depends on them.
	Used bool `json:"used,omitempty"`
	About
}

// Target is the table that is written, with the step's result before any anonymization.
type Target struct {
	Name       string              `json:"name"`
	Zone       string              `json:"zone"`
	Area       catalog.Area        `json:"area"`
	Columns    []Column            `json:"columns"`
	Influences []catalog.Influence `json:"influences"`
	// Author is who has written the table by hand. It is set only for a step that is not in the project's files.
	Author string `json:"author,omitempty"`
	// Purposes and PurposesFrom are as in Table, once the result is written.
	Purposes     []string `json:"purposes,omitzero"`
	PurposesFrom []string `json:"purposes_from,omitempty"`
	About
}

// Column is a labelled column of the result.
type Column struct {
	catalog.Column
	Nested bool `json:"nested,omitempty"`
	About
}

// Anonymize is a step's anonymize block, with its defaults filled in and its names as the result spells them.
type Anonymize struct {
	Subject        string  `json:"subject"`
	K              int     `json:"k"`
	L              int     `json:"l"`
	MaxSuppression float64 `json:"max_suppression"`
	// MaxShare is 0 if dominated values are released as they are.
	MaxShare float64 `json:"max_share,omitempty"`
	// IsReport is set for a report in plain SQL. Only then is SmallGroups set, to "withhold" or "other".
	IsReport    bool   `json:"is_report,omitempty"`
	SmallGroups string `json:"small_groups,omitempty"`
	// T is 0 if the block does not bound how far a group's sensitive values differ from the whole release's.
	T float64 `json:"t,omitempty"`
	// Recoding is "local" if the levels of `auto` are chosen group by group.
	Recoding string `json:"recoding,omitempty"`
	// Privacy is set for a report that is differentially private.
	Privacy *Privacy `json:"privacy,omitempty"`
	// Columns maps a column to its technique.
	Columns   map[string]string `json:"columns"`
	Aggregate *Aggregate        `json:"aggregate,omitempty"`
	// Domains are those of the pseudonyms that the block makes.
	Domains []string `json:"domains,omitempty"`
}

// Aggregate is the aggregate part of an anonymize block.
type Aggregate struct {
	By       []string  `json:"by"`
	Measures []Measure `json:"measures"`
	// SmallGroups is "withhold" or "other".
	SmallGroups string `json:"small_groups"`
}

// Measure is one aggregated value. Column is "" for count(*).
type Measure struct {
	Name     string  `json:"name"`
	Function string  `json:"function"`
	Column   string  `json:"column"`
	Quantile float64 `json:"quantile"`
}

// Measured is what was found in the staged result.
type Measured struct {
	Rows         int64             `json:"rows"`
	Expectations []catalog.Checked `json:"expectations,omitempty"`
	// Findings is nil unless the result was scanned for personal data.
	Findings []Finding `json:"findings,omitzero"`
	// Differences are the releases from which this one differs by a few people.
	Differences []Difference `json:"differences,omitempty"`
	// Anonymity is set for a result that an anonymize block releases.
	*Anonymity
}

// Anonymity is the measurement of a release. Its minimums are 0 if the release has no rows.
type Anonymity struct {
	InputRows    int64    `json:"input_rows"`
	WithheldRows int64    `json:"withheld_rows"`
	GroupColumns []string `json:"group_columns"`
	Groups       int64    `json:"groups"`
	// SmallestGroup counts distinct subjects.
	SmallestGroup int64 `json:"smallest_group"`
	// Diversity is, for each sensitive column, the fewest values from different subjects in a group.
	Diversity map[string]int64 `json:"diversity"`
	// DiversityIgnoringCase is Diversity without regard to case and spaces. It has only the columns in which some
	// values differ in nothing else.
	DiversityIgnoringCase map[string]int64 `json:"diversity_ignoring_case,omitempty"`
	// Distances is set if the block has a t. It is, for each sensitive column, the greatest earth mover's distance of a
	// group's values from the whole table's.
	Distances map[string]float64 `json:"distances,omitempty"`
	// Combinations is, for each pseudonym column, the most groups that one pseudonym is in.
	Combinations map[string]int64 `json:"combinations"`
	// ThinCells is, for each restricted measure, how many released values rest on fewer than k subjects.
	ThinCells map[string]int64 `json:"thin_cells"`
	// DominatedCells is, for each restricted measure, how many released values tell of a few subjects: 1 to k-1 of them
	// contribute something other than zero, or the two largest contributors exceed the block's MaxShare, or else 0.85.
	DominatedCells map[string]int64 `json:"dominated_cells,omitempty"`
	// FoldedRows are the input rows behind an aggregate's remainder.
	FoldedRows int64 `json:"folded_rows"`
	// Risk is measured over the group columns. PublicRisk also includes the columns that are not restricted.
	Risk       catalog.Risk  `json:"risk,omitzero"`
	PublicRisk *catalog.Risk `json:"public_risk,omitempty"`
	// Aggregates is set for a report in plain SQL, in the order of its cell aggregates. The other figures sum them up.
	Aggregates []MeasuredCells `json:"aggregates,omitempty"`
}

// Finding is what the detector recognised of one kind in one column. It holds no value.
type Finding struct {
	Column string `json:"column"`
	Kind   string `json:"kind"`
	// Evidence is "certain", or "bare" or "grouped" for matches that are to be weighed against their look-alikes.
	Evidence   string `json:"evidence"`
	Count      int64  `json:"count"`
	LookAlikes int64  `json:"look_alikes"`
	// Rows are the first ones with a match, counted from 1.
	Rows []int64 `json:"rows"`
}
