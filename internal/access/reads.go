package access

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

const kindRead = "read"

// Read records that someone was given access to a table's rows.
type Read struct {
	Time      time.Time `json:"time"`
	Principal string    `json:"principal"`
	Version   int64     `json:"version"`
	Via       string    `json:"via" enum:"query,step,iceberg"`
	Columns   []string  `json:"columns" doc:"Those that the result shows or depends on"`
	Run       string    `json:"run,omitempty"`
}

// Reads returns the catalog range of a table's reads, the newest first.
func Reads(table string) catalog.Range {
	return catalog.Range{Kind: kindRead, Prefix: table + " ", Descending: true}
}

// NoteRead adds a read of a table to the change that records its approval.
func NoteRead(change *catalog.Change, table string, r Read) {
	r.Time = time.Now().UTC()
	id := fmt.Sprintf("%s%016d%s", Reads(table).Prefix, r.Time.UnixMicro(), rand.Text()[:6])
	change.PutJSON(catalog.Key{Kind: kindRead, ID: id}, r)
}
