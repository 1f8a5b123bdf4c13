package definition

import (
	"strings"
	"testing"
)

func TestWhereTAndLocalRecodingCannotHold(t *testing.T) {
	const local = "recoding: local, columns: {zip: {prefix: auto}}"
	for step, want := range map[string]string{
		"to: raw.t, anonymize: {t: 0.2, " + local + "}":                      "",
		"to: raw.t, mode: append, anonymize: {t: 0.2}":                       "",
		"to: raw.t, mode: append, anonymize: {" + local + "}":                "",
		"to: raw.t, stream: true, anonymize: {hold: 0s, " + local + "}":      "",
		"to: raw.brief, anonymize: {t: 0.2}":                                 "",
		"to: raw.t, anonymize: {recoding: local}":                            "no column has one",
		"to: raw.t, anonymize: {t: 0}":                                       "t ",
		"to: raw.t, anonymize: {t: 1, aggregate: {measures: {n: count(*)}}}": "an aggregate releases none",
		"to: raw.t, stream: true, anonymize: {t: 0.2}":                       "a stream's first rows",
		"to: raw.t, stream: true, anonymize: {" + local + "}":                "hold none",
		"to: raw.t, mode: append, anonymize: {t: 0.2, " + local + "}":        "the next append",
		"to: raw.brief, mode: append, anonymize: {t: 0.2}":                   "the retention of raw.brief",
		"sink: out, mode: append, anonymize: {t: 0.2}":                       "cannot be read back",
	} {
		_, err := Load(files{"sluice.yaml": "version: 1\ntables: {raw.brief: {retention: 30d}}\n" +
			"sinks: {out: {file: out.csv}}\npipelines: {p: {steps: [{sql: from raw.s, " + step + "}]}}"}.write(t))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
