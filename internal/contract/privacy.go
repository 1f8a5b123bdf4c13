package contract

import (
	"encoding/json"
	"time"
)

// Subject names a person.
type Subject struct {
	Kind  string `json:"subject" minLength:"1" maxLength:"200" doc:"The kind of person, such as customer"`
	Value string `json:"value,omitempty" minLength:"1" maxLength:"2000" doc:"Their key or, with by, another identifier. Required, unless an erasure has values"`
	By    string `json:"by,omitempty" maxLength:"200" doc:"The name of that identifier's column"`
	All   bool   `json:"all,omitempty" doc:"Accept that the identifier belongs to several keys, take it from rows without a key too, and follow referenced keys that were once somebody else's"`
}

// MaxErasedPeople is how many people one erasure takes.
const MaxErasedPeople = 1000

// ErasureRequest asks to erase a person, or several of one kind.
type ErasureRequest struct {
	Subject
	Values []string `json:"values,omitempty" maxLength:"2000" doc:"In place of value, for a list of up to 1,000 people"`
	DryRun bool     `json:"dry_run,omitempty"`
}

// The statuses of an erasure.
const (
	ErasurePlanned    = "planned"
	ErasurePending    = "pending"
	ErasureDone       = "done"
	ErasureIncomplete = "incomplete"
)

// Certificate says what an erasure did, and what it could not reach. It does not say whom it was about.
type Certificate struct {
	ID          string    `json:"id"`
	Status      string    `json:"status" enum:"planned,pending,done,incomplete" doc:"planned is a dry run; incomplete means that a table of the lake is among the unreached"`
	Subject     string    `json:"subject"`
	Digest      string    `json:"digest" doc:"A keyed digest of the request's value"`
	RequestedBy string    `json:"requested_by"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished,omitzero"`

	// Expected is set in a dry run.
	Expected string `json:"expected_status,omitempty" enum:"done,incomplete" doc:"In a dry run, the status that the erasure would end with if its steps pass"`

	Entries      int   `json:"entries,omitempty" doc:"How many people a list named"`
	NotFound     []int `json:"not_found,omitempty" doc:"The list's entries, counted from 1, of whom no table had a row. They have no tombstone"`
	ErasedBefore []int `json:"erased_before,omitempty" doc:"The list's entries that an earlier erasure has had too"`

	Tables       []ErasedTable    `json:"tables"`
	Reports      []AffectedReport `json:"reports,omitempty" doc:"Those that were made from the person's rows, and tables that will lose rows which they retain"`
	FilesDeleted int              `json:"files_deleted"`
	Unreached    []Unreached      `json:"unreached"`
	// Kept counts the tombstones that the lake still keeps in order to recognize the person.
	Kept []Tombstones `json:"kept_tombstones,omitempty"`
}

// Tombstones counts an erasure's keyed digests of one sort of value.
type Tombstones struct {
	Name     string `json:"name" doc:"The subject, or the column, whose values they are of"`
	Count    int    `json:"count"`
	Doubtful bool   `json:"doubtful,omitempty" doc:"The values were not known to be the person's alone. They are not in force, and should be lifted"`
}

// Lifting is a request to remove tombstones. Without an erasure and a name, it removes all doubtful ones.
type Lifting struct {
	Erasure string `json:"erasure,omitempty" maxLength:"100" doc:"The id of its certificate"`
	Name    string `json:"name,omitempty" maxLength:"1000" doc:"One of its kept_tombstones"`
	Reason  string `json:"reason,omitempty" maxLength:"2000" doc:"Required with a name"`
	Entry   int    `json:"entry,omitempty" minimum:"0" doc:"Which person of a list, counted from 1"`
}

// Lifted says how many tombstones are gone.
type Lifted struct {
	Count  int      `json:"count"`
	Tables []string `json:"tables" doc:"Those that may lack rows because of them, until they are written anew"`
}

// ErasedRows counts rows by what an erasure did with them.
type ErasedRows struct {
	Deleted  int64 `json:"deleted"`
	Redacted int64 `json:"redacted"`
	Retained int64 `json:"retained"`
	Withheld int64 `json:"withheld" doc:"Other people's rows, whose group became too small"`
}

func (r *ErasedRows) add(more ErasedRows) {
	r.Deleted += more.Deleted
	r.Redacted += more.Redacted
	r.Retained += more.Retained
	r.Withheld += more.Withheld
}

// ErasedTable is what an erasure did in one table.
type ErasedTable struct {
	Table string `json:"table"`
	// ErasedRows is the sum of Current and Old. A certificate of the first release has only the sum.
	ErasedRows
	Current ErasedRows `json:"current,omitzero" doc:"In the current version"`
	Old     ErasedRows `json:"old_versions,omitzero" doc:"In files that only old versions have"`
	// Reason says why rows were retained, or why the table was not rebuilt.
	Reason          string `json:"reason,omitempty"`
	Rebuilt         bool   `json:"rebuilt"`
	VersionsDropped int    `json:"versions_dropped" doc:"Old versions in which the person could not be found"`
	FilesDeleted    int    `json:"files_deleted"`
}

// Add counts rows of the current version, or of old ones.
func (t *ErasedTable) Add(rows ErasedRows, current bool) {
	t.add(rows)
	if current {
		t.Current.add(rows)
	} else {
		t.Old.add(rows)
	}
}

// When an erasure changes a report.
const (
	ChangesNow       = "now"
	ChangesAtNextRun = "next_run"
	ChangesNever     = "never"
)

// AffectedReport is a release, or a table without people's keys, that was made from an erased person's rows.
type AffectedReport struct {
	Table      string   `json:"table"`
	Changes    string   `json:"changes" enum:"now,next_run,never" doc:"When it stops counting the person"`
	RetainedIn []string `json:"retained_in,omitempty" doc:"The tables that it was made from, and that retain rows of the person"`
	Reason     string   `json:"reason"`
}

// Unreached is a source, sink or table that may still hold the person's data.
type Unreached struct {
	Kind    string `json:"kind" enum:"source,sink,table"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
	Outside bool   `json:"outside,omitempty" doc:"It is a dataset of another system, upstream of the lake if its kind is source and otherwise downstream"`
}

// SubjectExport is all that the lake holds about a person.
type SubjectExport struct {
	Subject   string          `json:"subject"`
	Time      time.Time       `json:"time"`
	Tables    []ExportedTable `json:"tables"`
	Unreached []Unreached     `json:"unreached"`
}

// ExportedTable is a person's rows in one table, without other people's personal values.
type ExportedTable struct {
	Table      string            `json:"table"`
	Purpose    string            `json:"purpose,omitempty"`
	LegalBasis string            `json:"legal_basis,omitempty"`
	Rows       []json.RawMessage `json:"rows"`
	Earlier    []json.RawMessage `json:"earlier_rows,omitempty" doc:"Those that only old versions have"`
}
