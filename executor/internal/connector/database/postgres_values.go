package database

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

// postgresType has what decides how a value is written as text for a column. A domain counts as its base type.
type postgresType struct {
	name     string
	temporal bool
	element  *postgresType // of an array
	fields   []postgresField
}

type postgresField struct {
	name string
	*postgresType
}

// postgresCatalog looks up types by their ids, each once.
type postgresCatalog struct {
	server *postgres
	known  map[string]*postgresType
}

// fieldsOf takes an SQL expression for the id of a table or of a composite type's relation.
func (c postgresCatalog) fieldsOf(ctx context.Context, relation string) ([]postgresField, error) {
	query := "SELECT attname, atttypid FROM pg_attribute WHERE attrelid = " + relation +
		" AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
	rows, err := collect(ctx, c.server, query)
	if err != nil {
		return nil, err
	}
	fields := make([]postgresField, len(rows))
	for i, row := range rows {
		fields[i].name = row[0]
		if fields[i].postgresType, err = c.typeOf(ctx, row[1]); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (c postgresCatalog) typeOf(ctx context.Context, id string) (*postgresType, error) {
	if t, ok := c.known[id]; ok {
		return t, nil
	}
	rows, err := collect(
		ctx,
		c.server,
		"SELECT typname, typcategory, typbasetype, typelem, typrelid FROM pg_type WHERE oid = "+id,
	)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, safeError{errors.New("the table's types changed while they were read; run again")}
	}
	name, category, base, element, relation := rows[0][0], rows[0][1], rows[0][2], rows[0][3], rows[0][4]
	t := &postgresType{name: name, temporal: category == "D"}
	switch {
	case base != "0":
		t, err = c.typeOf(ctx, base)
	case category == "A":
		t.element, err = c.typeOf(ctx, element)
	case category == "C":
		t.fields, err = c.fieldsOf(ctx, relation)
	}
	c.known[id] = t
	return t, err
}

var (
	errEmptyInnerList = errors.New("an array cannot hold an empty list")
	errUnknownField   = errors.New("its type lacks a field of the struct")
)

// format returns the server's text for a value that is not NULL.
func (t *postgresType) format(value any, from coltype.Type) (string, error) {
	switch value := value.(type) {
	case []any:
		if t.element != nil {
			return t.formatArray(value, from.Fields[0].Type)
		}
	case engine.Object:
		if t.fields != nil {
			return t.formatComposite(value, from)
		}
		if t.name == "hstore" {
			return formatHstore(value, from)
		}
	case string:
		if t.temporal && isTemporal(from.Kind) {
			return withEra(value), nil
		}
	}
	cell, err := cellOf(value, from.Kind)
	if from.Kind == "BLOB" {
		return `\x` + hex.EncodeToString(cell), err
	}
	return string(cell), err
}

var partEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quotePart(text string) string { return `"` + partEscapes.Replace(text) + `"` }

// formatPart formats a value inside an array, a composite or an hstore, each of which has its own way to write NULL.
func (t *postgresType) formatPart(value any, from coltype.Type, null string) (string, error) {
	if value == nil {
		return null, nil
	}
	text, err := t.format(value, from)
	return quotePart(text), err
}

// formatArray makes a further dimension of inner lists, unless the elements can hold a list themselves.
func (t *postgresType) formatArray(items []any, from coltype.Type) (string, error) {
	holdsLists := t.element.name == "json" || t.element.name == "jsonb" || t.element.element != nil
	parts := make([]string, len(items))
	for i, item := range items {
		var err error
		inner, isList := item.([]any)
		switch {
		case !isList || holdsLists:
			parts[i], err = t.element.formatPart(item, from, "NULL")
		case len(inner) == 0:
			err = errEmptyInnerList
		default:
			parts[i], err = t.formatArray(inner, from.Fields[0].Type)
		}
		if err != nil {
			return "", err
		}
	}
	return "{" + strings.Join(parts, ",") + "}", nil
}

// formatComposite matches fields by name. Those that the value lacks are NULL.
func (t *postgresType) formatComposite(members engine.Object, from coltype.Type) (string, error) {
	parts := make([]string, len(t.fields))
	for i, member := range members {
		at := slices.IndexFunc(t.fields, func(f postgresField) bool { return strings.EqualFold(f.name, member.Name) })
		if at < 0 || parts[at] != "" {
			return "", errUnknownField
		}
		var err error
		if parts[at], err = t.fields[at].formatPart(member.Value, memberType(from, i), ""); err != nil {
			return "", err
		}
	}
	return "(" + strings.Join(parts, ",") + ")", nil
}

func formatHstore(members engine.Object, from coltype.Type) (string, error) {
	var text postgresType
	pairs := make([]string, len(members))
	for i, member := range members {
		value, err := text.formatPart(member.Value, memberType(from, i), "NULL")
		if err != nil {
			return "", err
		}
		pairs[i] = quotePart(member.Name) + "=>" + value
	}
	return strings.Join(pairs, ","), nil
}

// memberType is that of a struct's field, or of any value of a map.
func memberType(t coltype.Type, i int) coltype.Type {
	if t.Kind == coltype.Map {
		return t.Fields[1].Type
	}
	return t.Fields[i].Type
}

var isoYear = regexp.MustCompile(`^([-+]\d+|0000)(-.*)$`)

// withEra converts a date or a timestamp outside the years 1 to 9999 to PostgreSQL's form. ISO 8601 gives those years a
// sign, and calls 1 BC the year 0.
func withEra(iso string) string {
	match := isoYear.FindStringSubmatch(iso)
	if match == nil {
		return iso
	}
	year, _ := strconv.Atoi(match[1]) // the engine's years have at most seven digits
	rest := strings.Replace(match[2], "T", " ", 1)
	if year > 0 {
		return strconv.Itoa(year) + rest
	}
	return fmt.Sprintf("%04d%s BC", 1-year, rest)
}
