package stream

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/nesting"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// The columns that every row of a stream has.
const (
	Extra    = "_extra"
	Metadata = "_metadata"
	// NestedMetadata is the object in which a message may have its describing fields.
	NestedMetadata = "metadata"
	// MessageColumn and Reason are the columns of a dead letter.
	MessageColumn = "_message"
	Reason        = "_reason"
)

// Envelope says where and when a message arrived.
var Envelope = []catalog.Column{
	{Name: "_partition", Type: "INTEGER"},
	{Name: "_offset", Type: "BIGINT"},
	{Name: "_received", Type: "TIMESTAMP WITH TIME ZONE"},
}

const envelope = "part AS _partition, place AS _offset, make_timestamptz(micros) AS _received"

// Reading says how messages become rows.
type Reading struct {
	// Fields are the columns that come from the message's own fields.
	Fields []catalog.Column
	// Via, and the Describing fields, are added to each message's metadata.
	Via        string
	Describing []string
	// Typed holds the fields whose type is declared, in lower case.
	Typed map[string]bool
	// Dialect has the formats of dates.
	Dialect dialect.Dialect
}

// path is SQL for the JSON pointer to a field, or to one within it.
func path(fields ...string) string {
	pointer := ""
	for _, field := range fields {
		pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(field)
	}
	return sqltext.String(pointer)
}

// Parsed returns SQL for each raw message with its fields and, if it cannot be read, a reason that quotes no value.
func (r Reading) Parsed(raw string) string {
	paths := []string{"'/\x01'"} // a path that no message has, so that the list is never empty
	values, found := "", "0"
	reasons := r.lossReasons()
	extracted := func(fields ...string) string {
		paths = append(paths, path(fields...))
		return fmt.Sprintf("texts[%d]", len(paths))
	}
	for i, c := range r.Fields {
		text := extracted(c.Name)
		found += " + (" + text + " IS NOT NULL)::INTEGER"
		if slices.Contains(r.Describing, c.Name) {
			text = "coalesce(" + text + ", " + extracted(NestedMetadata, c.Name) + ")"
		}
		values += fmt.Sprintf(", %s AS v%d", r.converted(text, c), i)
		if c.Type != "VARCHAR" {
			reasons += fmt.Sprintf(" WHEN v%d IS NULL AND %s <> '' THEN %s", i, text, sqltext.String(r.mismatch(c)))
		}
	}
	// The query is built from the inside out.
	decoded := "SELECT *, try(decode(if(octet_length(quoted) > 0, quoted, body))) AS text FROM " + raw

	const isObject = `starts_with(text, '{') OR starts_with(ltrim(text, e' \t\r\n'), '{')`
	withTexts := "SELECT *, CASE WHEN too_deep THEN NULL WHEN " + isObject +
		" THEN try(json_extract_string(text, [" + strings.Join(paths, ", ") + "])) END AS texts" +
		"\n\t\t\t\tFROM (" + decoded + ")"

	// The column others is false if a message has no more commas than lie between the fields that were found.
	// It then has no other fields, and need not be parsed again.
	const commas = "strlen(text) - strlen(replace(text, ',', ''))"
	withValues := "SELECT *" + values + ", CASE WHEN texts IS NOT NULL THEN text END AS document, " +
		commas + " >= " + found + " AS others" +
		"\n\t\t\tFROM (" + withTexts + ")"

	reason := fmt.Sprintf("CASE WHEN too_deep THEN 'it is nested over %d levels deep'", nesting.Max) +
		" WHEN document IS NULL THEN 'it is not a JSON object in UTF-8'" + reasons + " END"
	withReason := "SELECT *, " + reason + " AS reason FROM (\n\t\t\t" + withValues + ")"

	// The large columns are kept only for the messages for which Rows or DeadLetters needs them.
	const body = "CASE WHEN reason IS NOT NULL THEN body END"
	document := fmt.Sprintf("CASE WHEN reason IS NOT NULL OR others OR %t THEN document END", len(r.Describing) > 0)
	return "SELECT * EXCLUDE (texts, text, quoted, rounded)" +
		" REPLACE (" + body + " AS body, " + document + " AS document) FROM (\n\t\t" + withReason + ")"
}

// lossReasons returns WHEN clauses for messages in which a field would lose digits, or occurs twice.
func (r Reading) lossReasons() string {
	reasons := " WHEN rounded <> '' THEN rounded || ' has more digits than a double keeps; declare its type'"
	if len(r.Fields) == 0 {
		return reasons
	}
	names := make([]string, len(r.Fields))
	for i, c := range r.Fields {
		names[i] = sqltext.String(c.Name)
	}
	repeats := fmt.Sprintf(
		"len(list_filter(keys, lambda key: key IN (%s))) > len(list_intersect(keys, [%[1]s]))",
		strings.Join(names, ", "),
	)
	// Each CASE lets most messages skip the slower test inside it. The lambda gives the keys a name, so that they are
	// parsed once.
	return reasons + fmt.Sprintf(` WHEN CASE WHEN others THEN list_transform([json_keys(document)], lambda keys:
		CASE WHEN list_unique(keys) < len(keys) THEN %s END)[1] END THEN 'it has one of its fields twice'`, repeats)
}

// Rows returns SQL for the rows of the parsed messages that could be read.
func (r Reading) Rows(parsed string) string {
	selected, declared := "", map[string]any{}
	for i, c := range r.Fields {
		selected += fmt.Sprintf("v%d AS %s, ", i, sqltext.Name(c.Name))
		declared[c.Name] = nil
	}
	declared[Metadata] = nil
	described := ""
	for _, name := range r.Describing {
		described += fmt.Sprintf(
			"%s, coalesce(nullif(json_extract(document, %s), 'null'), json_extract(document, %s)), ",
			sqltext.String(name),
			path(name),
			path(NestedMetadata, name),
		)
	}
	// A merge patch that sets the declared fields to null leaves only the others.
	removal, _ := json.Marshal(declared) // strings always encode
	extra := "CASE WHEN others THEN nullif(json_merge_patch(document, " + sqltext.String(string(removal)) +
		")::VARCHAR, '{}') END"
	return fmt.Sprintf("SELECT %s%s AS %s, %s AS %s, %s FROM %s WHERE reason IS NULL",
		selected, extra, Extra, r.metadataSQL(described), Metadata, envelope, parsed)
}

// metadataSQL returns the SQL for a row's _metadata. It keeps what the sender put there, adds the message's headers and
// the describing fields, and appends this project to "via". The describing fields come as arguments for json_object,
// each followed by a comma.
func (r Reading) metadataSQL(described string) string {
	const hasNone = `octet_length(metadata) = 0 AND NOT coalesce(contains(document, '"_metadata"'), false)`
	const sent = "CASE json_type(document, '/_metadata') WHEN 'OBJECT' THEN json_extract(document, '/_metadata') " +
		"ELSE '{}' END"
	const headers = "coalesce(nullif(decode(metadata), ''), '{}')"
	const sentVia = "coalesce(json_extract_string(document, '$._metadata.via[*]'), [])"
	via := sqltext.String(r.Via)
	plain := fmt.Sprintf("json_object(%s'via', [%s])", described, via)
	// A null in a patch would delete the sender's value, so an inner patch drops the fields that the message lacks.
	added := fmt.Sprintf("json_merge_patch('{}', json_object(%s'via', list_append(%s, %s)))", described, sentVia, via)
	return fmt.Sprintf("CASE WHEN %s THEN %s::VARCHAR ELSE\n\t\tjson_merge_patch(%s, %s,\n\t\t\t%s)::VARCHAR END",
		hasNone, plain, sent, headers, added)
}

// fieldPattern returns a regular expression that finds a field's value in text that may not be valid JSON. It means the
// same in Go and in DuckDB.
func fieldPattern(name string) string {
	return `"` + regexp.QuoteMeta(name) + `"\s*:\s*(?:"([^"]*)|([^\s,}]*))`
}

// FieldIn returns a function that finds a field's value in a message, as DeadLetters does. It gives "" for none.
func (r Reading) FieldIn(name string) func(message []byte) string {
	pattern := regexp.MustCompile(fieldPattern(name))
	return func(message []byte) string {
		var fields map[string]json.RawMessage
		if json.Unmarshal(message, &fields) == nil {
			r.liftDescribing(fields)
			var text string
			if json.Unmarshal(fields[name], &text) == nil {
				return text
			}
			return string(fields[name])
		}
		if found := pattern.FindSubmatch(message); found != nil {
			return string(found[1]) + string(found[2])
		}
		return ""
	}
}

// DeadLetters returns SQL for the messages that could not be read, with the values of the given key fields where they
// can be found.
func (r Reading) DeadLetters(parsed string, keys []string) string {
	const text = "coalesce(try(decode(body)), body::VARCHAR)"
	selected := ""
	for _, name := range keys {
		found := func(group int) string {
			return fmt.Sprintf("regexp_extract(%s, %s, %d)", text, sqltext.String(fieldPattern(name)), group)
		}
		field := "json_extract_string(document, " + path(name) + ")"
		if slices.Contains(r.Describing, name) {
			field = "coalesce(" + field + ", json_extract_string(document, " + path(NestedMetadata, name) + "))"
		}
		// The pattern also finds a nested field of that name, so it is only for what is not JSON.
		selected += fmt.Sprintf(
			"CASE WHEN document IS NULL THEN nullif(%s || %s, '') ELSE %s END AS %s, ",
			found(1),
			found(2),
			field,
			sqltext.Name(name),
		)
	}
	return fmt.Sprintf(
		"SELECT %s%s AS %s, reason AS %s, %s FROM %s WHERE reason IS NOT NULL",
		selected,
		text,
		MessageColumn,
		Reason,
		envelope,
		parsed,
	)
}
