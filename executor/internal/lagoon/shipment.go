package lagoon

import (
	"encoding/json"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/rowjson"
)

var errTooLarge = errors.New("the shipment is too large")

// shippedColumns describes a table's columns to the lake. Each gets the one class that asks no less of a release than
// all its own classes do.
func shippedColumns(table catalog.Relation) []contract.ShippedColumn {
	var columns []contract.ShippedColumn
	for _, c := range table.Columns {
		if classes.IsReserved(c.Name) {
			continue
		}
		shipped := contract.ShippedColumn{Name: c.Name, Type: definition.Declarable(c.Type), Class: catalog.Public}
		isSomeoneElses := c.Restricted() && c.Person != 1
		switch {
		case c.Has(catalog.Identifier, catalog.Pseudonym):
			shipped.Class = catalog.Identifier
			shipped.Subject = c.Subject
		case c.Has(catalog.Unclassified) || c.Has(catalog.Quasi) && c.Has(catalog.Sensitive) || isSomeoneElses:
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

// shipmentRows collects a query's rows in a shipment, as messages. Their offsets stay behind, and their metadata says
// where they have been.
type shipmentRows struct {
	shipment *contract.Shipment
	// isDivisible is set if a shipment of fewer versions could be made in its place.
	isDivisible bool
	columns     []catalog.Column
	bytes       int
}

func (s *shipmentRows) isTooLarge() bool {
	return s.isDivisible && s.bytes > shipmentByteLimit
}

func (s *shipmentRows) Header(columns []catalog.Column) error {
	s.columns = columns
	return nil
}

func (s *shipmentRows) Row(values []any) (err error) {
	via, _ := json.Marshal(map[string][]string{"via": {s.shipment.Lagoon.Name}}) // strings always encode
	message := map[string]json.RawMessage{stream.Metadata: via}
	for i, c := range s.columns {
		text, isText := values[i].(string)
		switch {
		case c.Name == stream.Metadata && isText && json.Valid([]byte(text)):
			message[c.Name] = json.RawMessage(text) // it already names this lagoon
		case values[i] != nil && (c.Name == stream.Extra || !classes.IsReserved(c.Name)):
			if message[c.Name], err = rowjson.Value(values[i]); err != nil {
				return err
			}
		}
	}
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.shipment.Rows = append(s.shipment.Rows, encoded)
	s.bytes += len(encoded)
	if s.isTooLarge() {
		return errTooLarge
	}
	return nil
}
