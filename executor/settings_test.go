package executor_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// A setting that the schema accepts and nothing reads would leave its rule off without a word.
func TestEveryPolicySettingOfTheSchemaReachesTheRules(t *testing.T) {
	text, err := os.ReadFile("../docs/sluice.schema.json")
	projecttest.Must(t, err)
	var schema struct {
		Properties struct {
			Policy struct {
				Properties map[string]struct{ Type string }
			}
		}
	}
	projecttest.Must(t, json.Unmarshal(text, &schema))
	settings := schema.Properties.Policy.Properties
	if len(settings) == 0 {
		t.Fatal("the schema has no policy settings")
	}
	examples := map[string]string{"integer": "7", "number": "0.3", "boolean": "true", "array": "[uniqueness]"}
	examples["object"] = "{customer: {delta: 0.1, epsilon: 2, per: 30d}}"
	for name, setting := range settings {
		dir := t.TempDir()
		file := fmt.Sprintf("version: 1\npolicy: {%s: %s}\n", name, examples[setting.Type])
		projecttest.Must(t, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(file), 0o644))
		declared, err := definition.Load(dir)
		projecttest.Must(t, err)
		encoded, err := json.Marshal(authz.Settings(declared.Policy)[name])
		projecttest.Must(t, err)
		if got := strings.NewReplacer(
			`"`,
			"",
			":",
			": ",
			",",
			", ",
		).Replace(
			string(encoded),
		); got != examples[setting.Type] {
			t.Errorf("%s reaches the rules as %s, want %s", name, got, examples[setting.Type])
		}
	}
}
