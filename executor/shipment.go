package executor

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/rowjson"
)

// shippedColumns gives each column the one class that asks no less of a release than its own do.
func shippedColumns(r catalog.Relation) (columns []contract.ShippedColumn) {
	for _, c := range r.Columns {
		if _, reserved := (catalog.Relation{Columns: everyMessage}).Column(c.Name); reserved {
			continue
		}
		shipped := contract.ShippedColumn{Name: c.Name, Type: definition.Declarable(c.Type), Class: catalog.Public}
		switch {
		case c.Has(catalog.Identifier, catalog.Pseudonym):
			shipped.Class, shipped.Subject = catalog.Identifier, c.Subject
		case c.Has(catalog.Unclassified),
			c.Has(catalog.Quasi) && c.Has(catalog.Sensitive),
			c.Restricted() && c.Person != 1:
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
	*contract.Shipment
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
