package executor

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/rowjson"
)

// LagoonID tells a lagoon from the others, and from one that was set up anew under its name.
type LagoonID struct {
	Name string `json:"name" pattern:"^[\\p{L}\\p{N}_-]{1,200}$"`
	ID   string `json:"id" minLength:"1" maxLength:"100"`
}

// LagoonCall is a lagoon's question for what the lake has of it, and wants of it.
type LagoonCall struct {
	Lagoon LagoonID `json:"lagoon"`
	// Erased holds the ids of the erasures that it has carried out.
	Erased []string `json:"erased,omitempty" maxItems:"1000"`
}

// LagoonAnswer is the lake's side of that.
type LagoonAnswer struct {
	// Received holds, by the lagoon's tables, the version up to which the lake has their rows.
	Received map[string]int64 `json:"received"`
	Erasures []LagoonErasure  `json:"erasures"`
	Topic    *LagoonTopic     `json:"topic,omitempty"`
}

// LagoonTopic is the Kafka topic in which a lake takes shipments.
type LagoonTopic struct {
	Name string `json:"name"`
	// Key is the public key that they are encrypted to.
	Key []byte `json:"key"`
	// Read holds, by partition, the offset before which the lake has taken or passed over every message.
	Read map[int32]int64 `json:"read"`
}

// LagoonErasure names a person whom the lake has erased.
type LagoonErasure struct {
	ID      string   `json:"id"`
	Subject string   `json:"subject"`
	Keys    []string `json:"keys"`
}

// Shipment is the rows that a lagoon's table got after one version and up to another.
type Shipment struct {
	Lagoon    LagoonID          `json:"lagoon"`
	Table     string            `json:"table" maxLength:"400"`
	After     int64             `json:"after"`
	UpTo      int64             `json:"up_to"`
	Protected bool              `json:"protected"`
	Columns   []ShippedColumn   `json:"columns" minItems:"1" maxItems:"2000"`
	Lineage   []ShippedFlow     `json:"lineage,omitempty" maxItems:"10000"`
	Rows      []json.RawMessage `json:"rows"`
}

// ShippedColumn is a column as a source would declare it.
type ShippedColumn struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Class   catalog.Class `json:"class" enum:"identifier,quasi,sensitive,unclassified,public"`
	Subject string        `json:"subject,omitempty"`
}

// ShippedFlow is a column's way into another, within the lagoon.
type ShippedFlow struct {
	From       string `json:"from"`
	FromColumn string `json:"from_column"`
	To         string `json:"to"`
	ToColumn   string `json:"to_column"`
}

// shippedColumns gives each column the one class that asks no less of a release than its own do.
func shippedColumns(r catalog.Relation) (columns []ShippedColumn) {
	for _, c := range r.Columns {
		if _, reserved := (catalog.Relation{Columns: everyMessage}).Column(c.Name); reserved {
			continue
		}
		shipped := ShippedColumn{Name: c.Name, Type: definition.Declarable(c.Type), Class: catalog.Public}
		switch {
		case c.Has(catalog.Identifier, catalog.Pseudonym):
			shipped.Class, shipped.Subject = catalog.Identifier, c.Subject
		case c.Has(catalog.Unclassified), c.Has(catalog.Quasi) && c.Has(catalog.Sensitive), c.Restricted() && c.Person != 1:
			shipped.Class = catalog.Unclassified
		case c.Has(catalog.Quasi):
			shipped.Class = catalog.Quasi
		case c.Has(catalog.Sensitive):
			shipped.Class = catalog.Sensitive
		}
		columns = append(columns, shipped)
	}
	return columns
}

// shipmentRows collects a table's rows as messages. Their offsets stay behind, and their metadata says where they have been.
type shipmentRows struct {
	*Shipment
	columns []catalog.Column
	bytes   int
	// divisible is set while a shipment of fewer versions may be had.
	divisible bool
}

func (s *shipmentRows) tooLarge() bool { return s.divisible && s.bytes > shipmentByteLimit }

func (s *shipmentRows) Header(columns []catalog.Column) error {
	s.columns = columns
	return nil
}

func (s *shipmentRows) Row(values []any) (err error) {
	via, _ := json.Marshal(map[string][]string{"via": {s.Lagoon.Name}}) // strings always encode
	message := map[string]json.RawMessage{"_metadata": via}
	for i, c := range s.columns {
		text, isText := values[i].(string)
		switch _, reserved := (catalog.Relation{Columns: everyMessage}).Column(c.Name); {
		case c.Name == "_metadata" && isText && json.Valid([]byte(text)):
			message[c.Name] = json.RawMessage(text)
		case values[i] != nil && (!reserved || c.Name == "_extra") && err == nil:
			message[c.Name], err = rowjson.Value(values[i])
		}
	}
	encoded, unencoded := json.Marshal(message)
	if s.Rows, s.bytes = append(s.Rows, encoded), s.bytes+len(encoded); s.tooLarge() {
		return errors.New("the shipment is too large")
	}
	return cmp.Or(err, unencoded)
}
