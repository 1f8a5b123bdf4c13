package delta

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

const localTimestamp = "timestamp_ntz"

var primitives = map[string]string{
	"BOOLEAN": "boolean", "INTEGER": "integer", "BIGINT": "long", "FLOAT": "float", "DOUBLE": "double", "DATE": "date",
	"TIMESTAMP": localTimestamp, "TIMESTAMP WITH TIME ZONE": "timestamp", "VARCHAR": "string", "BLOB": "binary",
}

type object = map[string]any

// Schema returns Delta's JSON for columns with stored types. It refuses those that Delta lacks.
func Schema(columns []catalog.Column) (string, error) {
	fields := make([]object, len(columns))
	for i, c := range columns {
		t, err := coltype.Parse(c.Type)
		if err != nil {
			return "", fmt.Errorf("column %s: %w", c.Name, err)
		}
		fields[i], err = field(c.Name, t)
		if err != nil {
			return "", fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	text, err := json.Marshal(object{"type": "struct", "fields": fields})
	return string(text), err
}

func field(name string, t coltype.Type) (object, error) {
	converted, err := convert(t)
	return object{"name": name, "type": converted, "nullable": true, "metadata": object{}}, err
}

func convert(t coltype.Type) (_ any, err error) {
	parts := make([]object, len(t.Fields))
	for i, f := range t.Fields {
		if parts[i], err = field(f.Name, f.Type); err != nil {
			return nil, err
		}
	}
	switch t.Kind {
	case coltype.Decimal:
		return strings.ToLower(t.String()), nil
	case coltype.List:
		return object{"type": "array", "elementType": parts[0]["type"], "containsNull": true}, nil
	case coltype.Map:
		return object{
			"type":              "map",
			"keyType":           parts[0]["type"],
			"valueType":         parts[1]["type"],
			"valueContainsNull": true,
		}, nil
	case coltype.Struct:
		return object{"type": "struct", "fields": parts}, nil
	}
	if primitives[t.Kind] == "" {
		return nil, fault.Invalidf("Delta Lake has no type %s; cast it to VARCHAR, or remove `publish: delta`", t)
	}
	return primitives[t.Kind], nil
}

// protocolFor returns the protocol that a schema needs. It requires a writer feature that only Sluice knows, so that
// other writers refuse to change the table or its files.
func protocolFor(schema string) *protocol {
	p := &protocol{MinReaderVersion: 1, MinWriterVersion: 7, WriterFeatures: []string{"writtenBySluice"}}
	if strings.Contains(schema, `ype":"`+localTimestamp+`"`) {
		p.MinReaderVersion, p.ReaderFeatures = 3, []string{"timestampNtz"}
		p.WriterFeatures = append(p.WriterFeatures, p.ReaderFeatures...)
	}
	return p
}
