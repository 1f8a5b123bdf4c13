package blob

import (
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// The columns that others refer to by name.
const (
	Name       = "name"
	CapturedAt = "captured_at"
	Latitude   = "latitude"
	Longitude  = "longitude"
	Content    = "content"
)

// Columns are those of a blob's row. One with a class has it unless its source names another: "*" does not cover it.
var Columns = []catalog.Column{
	{Name: Name, Type: "VARCHAR"},
	{Name: "media_type", Type: "VARCHAR", Classes: []catalog.Class{catalog.Public}},
	{Name: "size", Type: "BIGINT", Classes: []catalog.Class{catalog.Public}},
	{Name: "sha256", Type: "VARCHAR"},
	{Name: "width", Type: "BIGINT", Classes: []catalog.Class{catalog.Public}},
	{Name: "height", Type: "BIGINT", Classes: []catalog.Class{catalog.Public}},
	{Name: CapturedAt, Type: "TIMESTAMP", Classes: []catalog.Class{catalog.Quasi}},
	{Name: Latitude, Type: "DOUBLE", Classes: []catalog.Class{catalog.Quasi}},
	{Name: Longitude, Type: "DOUBLE", Classes: []catalog.Class{catalog.Quasi}},
	{Name: Content, Type: "BLOB", Classes: []catalog.Class{catalog.Unclassified}},
}

// cells returns a blob's values by column, as the engine's feed takes them.
func (m Metadata) cells(name string, content []byte) map[string][]byte {
	text := func(value any) []byte { return fmt.Append(nil, value) }
	cells := map[string][]byte{Name: text(name), "media_type": text(m.MediaType), "size": text(m.Size), "sha256": text(m.SHA256), Content: content}
	if m.Width > 0 {
		cells["width"], cells["height"] = text(m.Width), text(m.Height)
	}
	if !m.CapturedAt.IsZero() {
		cells[CapturedAt] = text(m.CapturedAt.Format(time.DateTime))
	}
	if m.Position != nil {
		cells[Latitude], cells[Longitude] = text(m.Position.Latitude), text(m.Position.Longitude)
	}
	return cells
}
