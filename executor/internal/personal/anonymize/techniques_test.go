package anonymize

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func pseudonym(domain, text string) string {
	mac := hmac.New(sha256.New, pseudonymKeys[domain])
	mac.Write([]byte(text))
	return fmt.Sprintf(`"%x"`, mac.Sum(nil))
}

func TestTechniques(t *testing.T) {
	const moment = "'2024-05-17 13:47:29.5'"
	for _, c := range []struct{ technique, duckType, values, want, wantType string }{
		{"redact", "INTEGER", "7, 12345", `"***" "***"`, "VARCHAR"},
		{"redact", "INTEGER[]", "[1, 2]", `"***"`, "VARCHAR"},
		{"pseudonymize", "INTEGER", "7", pseudonym("raw.t", "7"), "VARCHAR"},
		{
			"{pseudonymize: research}",
			"VARCHAR",
			"'7', ''",
			pseudonym("research", "7") + " " + pseudonym("research", ""),
			"VARCHAR",
		},
		{"{prefix: 3}", "VARCHAR", "'70173', '70', '', 'Ärzte'", `"701**" "70" "" "Ärz**"`, "VARCHAR"},
		{"{prefix: 2}", "INTEGER", "70173", `"70***"`, "VARCHAR"},
		{"{truncate: year}", "DATE", "'1987-06-05'", `"1987-01-01"`, "DATE"},
		{"{truncate: quarter}", "DATE", "'1987-06-05'", `"1987-04-01"`, "DATE"},
		{"{truncate: month}", "DATE", "'1987-06-05'", `"1987-06-01"`, "DATE"},
		{"{truncate: week}", "DATE", "'2024-05-19'", `"2024-05-13"`, "DATE"},
		{"{truncate: 10 years}", "DATE", "'1987-06-05', '2010-01-01'", `"1980-01-01" "2010-01-01"`, "DATE"},
		{"{truncate: 2 quarters}", "DATE", "'1987-12-05'", `"1987-07-01"`, "DATE"},
		{"{truncate: hour}", "TIMESTAMP", moment, `"2024-05-17T13:00:00"`, "TIMESTAMP"},
		{"{truncate: second}", "TIMESTAMP", moment, `"2024-05-17T13:47:29"`, "TIMESTAMP"},
		{"{truncate: 10 minutes}", "TIMESTAMP", moment, `"2024-05-17T13:40:00"`, "TIMESTAMP"},
		{
			"{truncate: day}",
			"TIMESTAMPTZ",
			"'2024-05-17 01:00:00+02'",
			`"2024-05-16T00:00:00Z"`,
			"TIMESTAMP WITH TIME ZONE",
		},
		{"{truncate: 15 minutes}", "TIME", "'13:47:29'", `"13:45:00"`, "TIME"},
		{"{bucket: 10}", "SMALLINT", "30, 39, 40, 0, -1", `"30-39" "30-39" "40-49" "0-9" "-10--1"`, "VARCHAR"},
		{"{bucket: 10}", "BIGINT", "9223372036854775807", `"9223372036854775800-9223372036854775809"`, "VARCHAR"},
		{"{bucket: 10}", "DOUBLE", "39.9, -0.5, 'inf'", `"30-<40" "-10-<0" "inf"`, "VARCHAR"},
		{"{bucket: 0.1}", "DECIMAL(4,2)", "0.3, 0.29", `"0.3-<0.4" "0.2-<0.3"`, "VARCHAR"},
		{"{ranges: [18, 26, 51]}", "INTEGER", "17, 18, 25, 26, 51", `"<18" "18-25" "18-25" "26-50" "51+"`, "VARCHAR"},
		{"{ranges: [18, 26]}", "DOUBLE", "17.9, 25.9, 26", `"<18" "18-<26" "26+"`, "VARCHAR"},
		{"{round: 1}", "DOUBLE", "48.778, -0.01", `48.8 0`, "DOUBLE"},
		{"{round: -2}", "BIGINT", "1249, 1250", `1200 1300`, "BIGINT"},
	} {
		t.Run(c.technique+" "+c.duckType, func(t *testing.T) {
			query := fmt.Sprintf(
				"select unnest([%s, NULL]::%s[]) as v",
				strings.ReplaceAll(c.values, "'inf'", "'inf'::DOUBLE"),
				c.duckType,
			)
			o, err := step{block: "columns: {v: " + c.technique + "}", query: query}.try(t)
			must(t, err)
			if got := strings.Join(o.rows, " "); got != c.want+" null" || o.output.Columns[0].Type != c.wantType {
				t.Errorf("got %s as %s, want %s null as %s", got, o.output.Columns[0].Type, c.want, c.wantType)
			}
		})
	}
}

func TestAProtectedTargetOnlyTransforms(t *testing.T) {
	o := step{
		block: "columns: {EMAIL: drop, zip: {prefix: 1}}",
		query: "select 1 as id, 'a@b' as email, '701' as zip",
	}.want(t, `1,"7**"`)
	if !slices.Equal(o.output.ColumnNames(), []string{"id", "zip"}) || !o.output.Columns[1].Restricted() {
		t.Errorf("got %+v, want id and zip, still restricted", o.output.Columns)
	}
}

func TestBlocksThatDoNotFitTheResult(t *testing.T) {
	for block, want := range map[string]string{
		"columns: {zap: drop}":                                                  `no column "zap"`,
		"subject: who":                                                          `no column "who"`,
		"columns: {zip: {bucket: 10}}":                                          "`bucket` needs a number",
		"columns: {zip: {truncate: year}}":                                      "`truncate` needs a date or time",
		"columns: {tags: {prefix: 1}}":                                          "nested",
		"columns: {zip: drop, tags: drop}":                                      "no column is left",
		"columns: {zip: {hierarchy: absent.csv, level: 1}}":                     "read the hierarchy",
		"aggregate: {measures: {s: sum(zip)}}":                                  "sum cannot be taken of zip",
		"columns: {zip: drop}, aggregate: {measures: {m: max(zip)}}":            "can only be counted",
		"columns: {zip: drop}, aggregate: {by: [zip], measures: {n: count(*)}}": "dropped and also under `by`",
	} {
		step{block: block, query: "select 1 as id, '701' as zip, ['a'] as tags", release: true}.wantRefusal(t, want)
	}
}
