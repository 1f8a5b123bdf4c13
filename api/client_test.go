package api_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/api"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func TestTheClientWorksOverHTTPAndInProcess(t *testing.T) {
	l := town(t)
	remote, err := client.New(l.url, l.as(t, "analyst").token)
	must(t, err)
	analyst, err := l.project.Principal("analyst")
	must(t, err)
	for _, c := range []*client.Client{remote, client.Over(api.Embedded(l.project, analyst))} {
		raw := client.Request{Path: []string{"datasets"}, Query: map[string]string{"zone": "raw", "limit": "1"}}
		tables, err := client.List[contract.Description](t.Context(), c, raw, 0)
		must(t, err)
		if len(tables) != 2 || tables[1].Name != "raw.people" {
			t.Errorf("listed %v", tables)
		}
		_, err = c.Do(t.Context(), client.Request{Path: []string{"audit"}}, nil)
		if denied, ok := errors.AsType[*policy.DeniedError](err); !ok || denied.Violations[0].Rule != "permission" {
			t.Errorf("the denial is %v", err)
		}
		_, err = c.Do(t.Context(), client.Request{Path: []string{"datasets", "a/b?c"}}, nil)
		if fault.KindOf(err) != fault.NotFound ||
			!strings.Contains(err.Error(), "a/b?c") {
			t.Errorf("a missing table gives %v", err)
		}
	}
}
