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

// Columns are the columns of a blob's row. A column that has a class here keeps it unless its source declares another
// by name; "*" does not apply to it.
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

// Values returns the metadata by column, with nil for what is unknown.
func (m Metadata) Values() map[string]any {
	values := map[string]any{
		"media_type": m.MediaType,
		"size":       int64(m.Size),
		"sha256":     m.SHA256,
		"width":      nil,
		"height":     nil,
		CapturedAt:   nil,
		Latitude:     nil,
		Longitude:    nil,
	}
	if m.Width > 0 {
		values["width"], values["height"] = int64(m.Width), int64(m.Height)
	}
	if !m.CapturedAt.IsZero() {
		values[CapturedAt] = m.CapturedAt
	}
	if m.Position != nil {
		values[Latitude], values[Longitude] = m.Position.Latitude, m.Position.Longitude
	}
	return values
}

// cells returns a blob's values by column, as the engine's feed takes them.
func (m Metadata) cells(name string, content []byte) map[string][]byte {
	cells := map[string][]byte{Name: []byte(name), Content: content}
	for column, value := range m.Values() {
		if moment, ok := value.(time.Time); ok {
			value = moment.Format(time.DateTime)
		}
		if value != nil {
			cells[column] = fmt.Append(nil, value)
		}
	}
	return cells
}
