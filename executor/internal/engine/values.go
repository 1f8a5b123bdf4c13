package engine

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// asTexts returns SQL for a value as nested arrays of exact texts, which fromTexts reads.
func asTexts(expr string, t coltype.Type, depth int) string {
	item := fmt.Sprintf("sluice_item_%d", depth)
	unlessNull := func(parts ...string) string {
		return "CASE WHEN " + expr + " IS NOT NULL THEN " + jsonArray(parts) + " END"
	}
	var parts []string
	switch t.Kind {
	case coltype.List, coltype.Array:
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", expr, item, asTexts(item, t.Fields[0].Type, depth+1))
	case coltype.Map:
		entry := asTexts(item, coltype.Type{Kind: coltype.Tuple, Fields: t.Fields}, depth+1)
		return fmt.Sprintf("list_transform(map_entries(%s), lambda %s: %s)", expr, item, entry)
	case coltype.Struct, coltype.Tuple:
		for i, field := range t.Fields {
			parts = append(parts, asTexts(fmt.Sprintf("struct_extract_at(%s, %d)", expr, i+1), field.Type, depth))
		}
		return unlessNull(parts...)
	case coltype.Union:
		for _, field := range t.Fields {
			parts = append(parts, asTexts("union_extract("+expr+", "+sqltext.String(field.Name)+")", field.Type, depth))
		}
		return unlessNull(append(parts, "CAST(union_tag("+expr+") AS VARCHAR)")...)
	case "INTERVAL":
		for _, unit := range []string{"year", "month", "day", "hour", "minute", "microsecond"} {
			parts = append(parts, "CAST(date_part('"+unit+"', "+expr+") AS VARCHAR)")
		}
		return unlessNull(parts...)
	case "BLOB":
		return "to_base64(" + expr + ")"
	case "VARIANT":
		return "CASE WHEN " + expr + " IS NOT NULL THEN CAST(CAST(" + expr + " AS JSON) AS VARCHAR) END"
	}
	return "CAST(" + expr + " AS VARCHAR)"
}

func fromTexts(texts any, t coltype.Type) any {
	switch texts := texts.(type) {
	case string:
		return scalarValue(texts, t.Kind)
	case []any:
		return nestedValue(texts, t)
	}
	return nil
}

func scalarValue(text, kind string) any {
	switch kind {
	case "BOOLEAN":
		return text == "true"
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER":
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	case "UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM", coltype.Decimal:
		if whole, fraction, _ := strings.Cut(text, "."); whole == "" || whole == "-" {
			text = whole + "0." + fraction
		}
		return json.Number(text)
	case "FLOAT", "DOUBLE":
		if name, ok := notFinite[text]; ok {
			return name
		}
		f, _ := strconv.ParseFloat(text, 64)
		return f
	case "JSON", "VARIANT":
		return jsonValue(text)
	}
	if kind == "DATE" || strings.HasPrefix(kind, "TIME") {
		return isoTime(text)
	}
	return text
}

var notFinite = map[string]string{"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}

func nestedValue(parts []any, t coltype.Type) any {
	object := Object{}
	switch t.Kind {
	case "INTERVAL":
		return isoDuration(parts)
	case coltype.Struct:
		for i, field := range t.Fields {
			object = append(object, contract.Member{Name: field.Name, Value: fromTexts(parts[i], field.Type)})
		}
	case coltype.Union:
		for i, field := range t.Fields {
			if parts[len(t.Fields)] == field.Name {
				object = append(object, contract.Member{Name: field.Name, Value: fromTexts(parts[i], field.Type)})
			}
		}
	case coltype.Map:
		for _, entry := range parts {
			pair := entry.([]any)
			key := keyText(fromTexts(pair[0], t.Fields[0].Type))
			object = append(object, contract.Member{Name: key, Value: fromTexts(pair[1], t.Fields[1].Type)})
		}
	default: // a tuple has a type for each part, a list one for all
		for i, part := range parts {
			parts[i] = fromTexts(part, t.Fields[min(i, len(t.Fields)-1)].Type)
		}
		return parts
	}
	return object
}

func keyText(key any) string {
	if text, ok := key.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(key) // every value of a result can be encoded
	return string(encoded)
}
