package streaming_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func newSensors(t *testing.T, source string) *projecttest.Project {
	return projecttest.New(
		t,
		"sources: {sensors: {http: true, "+source+"}}\npipelines: {live: {steps: [{from: sensors, to: raw.readings}]}}",
	)
}

func TestAMessagesDateIsReadAsWrittenOrNotAtAll(t *testing.T) {
	p := newSensors(t, `columns: {
  plain: {type: timestamp}, day: {type: date}, short: {type: timestamptz, date_format: "%y-%m-%d %H:%M:%S"},
  german: {type: date, date_format: DD.MM.YYYY}, compact: {type: timestamp, date_format: "%Y%m%d"}}`)
	cases := [][3]string{
		{"plain", `"2021-10-15 08:00:00+02:00"`, "2021-10-15 06:00:00"},
		{"plain", `"2021/10/15"`, "2021-10-15 00:00:00"},
		{"plain", `1634256000`, "2021-10-15 00:00:00"},
		{"plain", `"21-10-15"`, ""},
		{"plain", `"15/10/21 08:00"`, ""},
		{"plain", `20211015`, ""},
		{"plain", `"20211015080000"`, ""},
		{"day", `"2021-10-15T00:00:00Z"`, "2021-10-15"},
		{"day", `"2021-10-15 00:30:00"`, ""},
		{"day", `"21-10-15"`, ""},
		{"short", `"21-10-15 08:00:00"`, "2021-10-15 08:00:00+00"},
		{"short", `"2021-10-15T08:00:00Z"`, "2021-10-15 08:00:00+00"},
		{"short", `"21-10-15"`, ""},
		{"german", `"01.02.2021"`, "2021-02-01"},
		{"german", `"01.02.21"`, ""},
		{"compact", `20211015`, "2021-10-15 00:00:00"},
		{"compact", `2021115`, ""},
		{"compact", `"31022021"`, ""},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, fmt.Sprintf(`{%q: %s}`, c[0], c[1]))
	}
	p.Send(lines...)
	p.MustRun()
	for i, c := range cases {
		got := p.QueryText(fmt.Sprintf("select %s::varchar from raw.readings where _offset = %d", c[0], i))
		if got != c[2] {
			t.Errorf("%s gives %q, want %q", lines[i], got, c[2])
		}
	}
	p.WantRows("select count(*), bool_and(contains(_reason, 'date_format')) from raw.readings_dead_letters", "10 true")
}

func TestAFieldThatWasDiscoveredAsANumberLosesNoDigit(t *testing.T) {
	p := projecttest.New(t, `
sources: {sensors: {http: true, discover: true}}
tables: {raw.readings: {schema: evolve}}
pipelines: {live: {steps: [{from: sensors, to: raw.readings}]}}`)
	p.Send(`{"n": 1}`, `{"n": 9007199254740993}`, `{"n": 9007199254740992}`)
	p.MustRun()
	p.WantRows(
		"select (select list(_offset order by _offset) from raw.readings), _offset from raw.readings_dead_letters",
		"[0 2] 1",
	)
}

func TestDescribingFieldsAreFoundInNestedMetadata(t *testing.T) {
	p := newSensors(t, "describing: [unit, site], columns: {unit: public}")
	p.Send(`{"unit": "cm"}`, `{"metadata": {"unit": "mm", "site": "weir"}}`, `{"_metadata": {"site": "dam"}}`)
	p.MustRun()
	p.WantRows(
		"select unit, _metadata->>'unit', _metadata->>'site' from raw.readings order by _offset",
		"cm cm <nil>; mm mm weir; <nil> <nil> dam",
	)
}

func TestAMessageMaySpanLinesOrHaveASchemaRegistrysFrame(t *testing.T) {
	p := newSensors(t, "columns: {n: {type: integer}}")
	p.Send("{\r\n  \"n\": 1,\r\n  \"parts\": [\r\n    {\"n\": 100}\r\n  ]\r\n}",
		`{"n": 2}`,
		`{"n": `,
		"{\n  \"n\": 3\n}",
		"{\n  \"n\": oops,\n  \"parts\": [\n    {\"n\": 200}\n  ]\n}",
		"[\n{\"n\": 4},\n{\"n\":\n5}\n]",
		"\x00\x00\x00\x00\x07{\"n\": 6}",
		"{\"n\": oops, \"part\":\n  {\"n\": 300}\n}",
		`[1, 2]`)
	p.MustRun()
	p.WantRows("select list(n order by _offset) from raw.readings", "[1 2 3 4 5 6]")
	p.WantRows("select list(_offset order by _offset) from raw.readings_dead_letters", "[2 4 8 9]")
}

func TestAnObjectWithinABrokenMessageIsNoRow(t *testing.T) {
	p := newSensors(t, "columns: {n: {type: integer}}")
	p.Send("{\"n\": oops, \"parts\": [\n{\"n\": 100},\n{\"n\": 200}\n]}",
		`{"n": 1}`,
		"{\"n\": oops, \"part\":\n\n{\n\"n\": 300\n}\n\n}",
		"{\"parts\": [\n{\"n\": 400}\n,\n{\"n\": 500}\n], oops}",
		`{"parts": [`,
		`{"n": 2}`,
		`{"n": 3}`,
		`}`)
	p.MustRun()
	p.WantRows("select list(n order by _offset) from raw.readings", "[1 2 3]")
	p.WantRows("select count(*) from raw.readings_dead_letters where regexp_matches(_message, '[1-5]00')", "5")
}

func TestAMessagesNumbersKeepTheirDigits(t *testing.T) {
	p := newSensors(
		t,
		`describing: [build], columns: {code: public, build: public, exact: {type: "decimal(38,20)"}, near: {type: double}}`,
	)
	p.Send(`{"code": 1.10, "near": 1.10, "note": "a: 1.10"}`,
		`{"code":1e3,"metadata":{"build":2.50}}`,
		`{"code": -1234567890.123456789012, "exact": 1234567890.123456789012, "near": 0.12345678901234567890123}`,
		`{"code": 0.0000001, "other": [1.5, 0.12345678901234567890123]}`,
		`{"code": 1.10, "near": "x"}`)
	p.MustRun()
	p.WantRows("select code, build, exact::VARCHAR, near from raw.readings order by _offset",
		"1.10 <nil> <nil> 1.1; 1e3 2.50 <nil> <nil>; "+
			"-1234567890.123456789012 <nil> 1234567890.12345678901200000000 0.12345678901234568; 0.0000001 <nil> <nil> <nil>")
	p.WantRows("select _extra from raw.readings where _offset in (0, 3) order by _offset",
		`{"note":"a: 1.10"}; {"other":[1.5,"0.12345678901234567890123"]}`)
	p.WantRows("select _message from raw.readings_dead_letters", `{"code": 1.10, "near": "x"}`)
}

func TestAnyNumberInATextFieldKeepsItsSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += pick("0", "0", "0", "1", "5", "9")
		}
		return text
	}
	var messages []string
	for range 5000 {
		whole := pick("0", "7", "1"+digits(4), "9"+digits(24))
		sign := pick("", "-")
		fraction := pick("", "."+digits(3), "."+digits(8), "."+digits(20))
		exponent := pick("", "", "", "e5", "E-07")
		number := sign + whole + fraction + exponent
		messages = append(messages, fmt.Sprintf(`{"sent": "%s", "stored": %[1]s}`, number))
	}
	p := newSensors(t, "columns: {sent: public, stored: public}")
	p.Send(messages...)
	p.MustRun()
	p.WantRows(
		"select count(*), string_agg(distinct sent) filter (stored is distinct from sent) from raw.readings",
		"5000 <nil>",
	)
}

func TestADiscoveredDoubleRoundsNoFraction(t *testing.T) {
	p := newSensors(t, "discover: true")
	p.Edit("pipelines:", "tables: {raw.readings: {schema: evolve}}\npipelines:")
	p.Send(
		`{"short": 0.5, "long": 0.12345678901234567890123}`,
		`{"short": 0.30000000000000004}`,
		`{"short": 0.12345678901234567890123}`,
	)
	p.MustRun()
	p.WantRows(
		"select short, long from raw.readings order by _offset",
		"0.5 0.12345678901234567890123; 0.30000000000000004 <nil>",
	)
	p.WantRows(
		"select _reason from raw.readings_dead_letters",
		"short has more digits than a double keeps; declare its type",
	)
}

func TestAMessageLosesNoValueOfARepeatedKey(t *testing.T) {
	p := newSensors(t, "columns: {n: {type: integer}}")
	p.Send(`{"n": 1, "n": 2}`, `{"n": 3, "tag": "a", "tag": "b"}`, `{"n": null, "n": 4}`)
	p.MustRun()
	p.WantRows("select n, _extra from raw.readings", `3 {"tag":"a","tag":"b"}`)
	p.WantRows("select _reason, count(*) from raw.readings_dead_letters group by 1", "it has one of its fields twice 2")
}

func TestAnArraysOtherElementsDoNotHoldBackItsObjects(t *testing.T) {
	p := newSensors(t, "columns: {n: {type: integer}}")
	p.Send(`[{"n": 1}, null, {"n": 2}]`)
	p.MustRun()
	p.WantRows("select list(n order by _offset) from raw.readings", "[1 2]")
	p.WantRows("select _message from raw.readings_dead_letters", "null")
}

func TestARegistrationsAnswerSaysHowToGetWhatItsFieldsDoNotDo(t *testing.T) {
	p := projecttest.New(t, "pipelines: {}")
	g := contract.Registration{
		SourceName: "sensors", DataType: "semi-structured", DataLabelField: "car", SaveToDataLake: true,
		OtherStructure: &contract.RegisteredCollection{CollectionName: "Trips", IDField: "trip"},
	}
	registered, err := p.Service().Registrar.Register(t.Context(), projecttest.Owner, g)
	projecttest.Must(t, err)
	notes := fmt.Sprint(registered.Notes)
	projecttest.WantContains(
		t,
		notes,
		"makes two rows",
		`{"car": {"class": "identifier", "subject": "KIND"}}`,
		"saveToDataLake forwards nothing here",
	)

	g.Columns = map[string]any{"car": map[string]any{"class": "identifier", "subject": "driver"}}
	_, err = p.Service().Registrar.Register(t.Context(), projecttest.Owner, g)
	projecttest.Must(t, err)
	p.Edit("pipelines: {}", "pipelines: {main: {steps: ["+regexp.MustCompile(`\{sql: .*?\}`).FindString(notes)+"]}}")
	p.Send(`{"trip": 1, "car": "a"}`, `{"trip": 1, "car": "a"}`, `{"trip": 2, "car": "b"}`)
	p.MustRun()
	p.WantRows("select count(*) from harmonized.trips", "2")
	p.Erase("driver", "a")
	p.WantRows("select (select count(*) from raw.trips), count(*) from harmonized.trips", "1 1")
}
