package definition

import (
	"strings"
	"testing"
)

func TestAnInvisibleCharacterIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"name:\u00a0club\nusers: {}": "sluice.yaml:2: column 6 has an invisible character, " +
			"U+00A0 (no-break space)",
		"users:\n\u00a0\u00a0ana: {}": "sluice.yaml:3: column 1 has an invisible character, U+00A0",
		"users:\n\u3000ana: {}":       "U+3000 (ideographic space)",
		"na\u200bme: club": "sluice.yaml:2: column 3 has an invisible character, " +
			"U+200B (zero width space)",
		"encryption: sealed\u202f":                   "U+202F",
		"encryp\u00adtion: sealed":                   "U+00AD (soft hyphen)",
		"name: club\n\ufeffusers: {}":                "U+FEFF",
		"tables: {raw.t\u2060: {}} # a\u00a0comment": "U+2060",
	} {
		_, err := Load(files{rootFile: "\ufeffversion: 1\n" + text}.write(t))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "invisible") != 1 {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAnInvisibleCharacterInAValidWordIsNoted(t *testing.T) {
	const text = "version: 1\nname: \"a\u00a0b\" # c\u00a0d\nusers: {ana\u200b: {roles: [engineer]}}"
	p, err := Load(files{rootFile: text}.write(t))
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Notes) != 1 ||
		!strings.Contains(p.Notes[0], `sluice.yaml:3: "ana\u200b" has an invisible character, U+200B`) {
		t.Errorf("the notes are %q", p.Notes)
	}
}
