package coltype

import (
	"fmt"

	"github.com/apache/iceberg-go"
)

var icebergPrimitives = map[string]iceberg.Type{
	"BOOLEAN":                  iceberg.PrimitiveTypes.Bool,
	"INTEGER":                  iceberg.PrimitiveTypes.Int32,
	"BIGINT":                   iceberg.PrimitiveTypes.Int64,
	"FLOAT":                    iceberg.PrimitiveTypes.Float32,
	"DOUBLE":                   iceberg.PrimitiveTypes.Float64,
	"DATE":                     iceberg.PrimitiveTypes.Date,
	"TIME":                     iceberg.PrimitiveTypes.Time,
	"TIMESTAMP":                iceberg.PrimitiveTypes.Timestamp,
	"TIMESTAMP WITH TIME ZONE": iceberg.PrimitiveTypes.TimestampTz,
	"VARCHAR":                  iceberg.PrimitiveTypes.String,
	"BLOB":                     iceberg.PrimitiveTypes.Binary,
	"UUID":                     iceberg.PrimitiveTypes.UUID,
}

// Iceberg converts a stored type, taking the ids of nested fields from nextID.
func (t Type) Iceberg(nextID func() int) (iceberg.Type, error) {
	if primitive, ok := icebergPrimitives[t.Kind]; ok {
		return primitive, nil
	}
	fields := make([]iceberg.NestedField, len(t.Fields))
	for i, field := range t.Fields {
		id := nextID()
		fieldType, err := field.Type.Iceberg(nextID)
		if err != nil {
			return nil, err
		}
		fields[i] = iceberg.NestedField{ID: id, Name: field.Name, Type: fieldType}
	}
	switch {
	case t.Kind == Decimal:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale), nil
	case t.Kind == List:
		return &iceberg.ListType{ElementID: fields[0].ID, Element: fields[0].Type}, nil
	case t.Kind == Map:
		return &iceberg.MapType{
			KeyID:     fields[0].ID,
			KeyType:   fields[0].Type,
			ValueID:   fields[1].ID,
			ValueType: fields[1].Type,
		}, nil
	case t.Kind == Struct && len(fields) > 0:
		return &iceberg.StructType{FieldList: fields}, nil
	}
	return nil, fmt.Errorf("%s is not a stored type", t)
}

// FromIceberg returns the stored type that an Iceberg type stands for.
func FromIceberg(from iceberg.Type) (Type, error) {
	var t Type
	switch from := from.(type) {
	case iceberg.DecimalType:
		return Type{Kind: Decimal, Precision: from.Precision(), Scale: from.Scale()}, nil
	case *iceberg.ListType:
		t.Kind = List
	case *iceberg.MapType:
		t.Kind = Map
	case *iceberg.StructType:
		t.Kind = Struct
	default:
		for kind, primitive := range icebergPrimitives {
			if primitive.Equals(from) {
				return Type{Kind: kind}, nil
			}
		}
		return Type{}, fmt.Errorf("the Iceberg type %s is not one that Sluice stores", from)
	}
	for _, field := range from.(iceberg.NestedType).Fields() {
		fieldType, err := FromIceberg(field.Type)
		if err != nil {
			return Type{}, err
		}
		t.Fields = append(t.Fields, Field{Name: field.Name, Type: fieldType})
	}
	return t, nil
}
