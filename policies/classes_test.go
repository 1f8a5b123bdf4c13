package policies_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policies"
)

func TestGoReadsTheRestrictedClassesAsOPADoes(t *testing.T) {
	query := rego.New(rego.Query("data.builtin.restricted_classes[_]"), rego.Load([]string{"common.rego"}, nil))
	results, err := query.Eval(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var evaluated []string
	for _, result := range results {
		evaluated = append(evaluated, result.Expressions[0].Value.(string))
	}
	wantSameClasses(t, policies.RestrictedClasses(), evaluated)
}

// A struct tag cannot be computed, so the API's schema repeats the classes.
func TestTheAPIOffersEveryRestrictedClassToStewards(t *testing.T) {
	field, _ := reflect.TypeFor[contract.Reclassification]().FieldByName("Class")
	offered := strings.Split(field.Tag.Get("enum"), ",")
	wantSameClasses(t, offered, append(policies.RestrictedClasses(), "none"))
}

func wantSameClasses(t *testing.T, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("the classes are %q, want %q", got, want)
	}
}
