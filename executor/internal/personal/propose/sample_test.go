package propose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/policy"
)

func TestASampleTellsFindingsFromGuesses(t *testing.T) {
	gate, err := policy.Load(t.Context(), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	cases := []struct {
		name, dataType string
		value          func(row int) string
		class          catalog.Class
		detected       string
	}{
		{"id", "INTEGER", func(row int) string { return fmt.Sprint(row) }, catalog.Identifier, ""},
		{
			"colour",
			"VARCHAR",
			func(row int) string { return fmt.Sprintf("u%d@example.org", row) },
			catalog.Identifier,
			"holds 200 of the kind email",
		},
		{
			"attachment",
			"BLOB",
			func(int) string { return "to ada@example.org \xc3" },
			catalog.Identifier,
			"holds 200 of the kind email",
		},
		{
			"paid_with",
			"DECIMAL(20,2)",
			func(int) string { return "4111111111111111.00" },
			catalog.Identifier,
			"holds 200 of the kind payment_card",
		},
		{"serial", "BIGINT", func(row int) string { return fmt.Sprint(4111111111110000 + row) }, catalog.Public, ""},
		{"last_name", "VARCHAR", func(int) string { return "" }, catalog.Identifier, ""},
		{"zip", "VARCHAR", func(int) string { return "70569" }, catalog.Quasi, ""},
		{"line", "VARCHAR", func(row int) string { return fmt.Sprintf("%d Elm Street", row) }, catalog.Identifier, ""},
		{
			"remark",
			"VARCHAR",
			func(row int) string { return fmt.Sprintf("called %d times about the same old thing", row) },
			catalog.Unclassified,
			"",
		},
		{"total", "DOUBLE", func(row int) string { return fmt.Sprintf("%d.5", row) }, catalog.Public, ""},
	}
	var columns []catalog.Column
	rows := make([][]string, 200)
	for _, c := range cases {
		columns = append(columns, catalog.Column{Name: c.name, Type: c.dataType})
		for i := range rows {
			rows[i] = append(rows[i], c.value(i))
		}
	}
	proposals, err := propose.ForSample(t.Context(), gate, "customers", columns, rows)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		p := proposals[i]
		if detected, _, _ := strings.Cut(p.Detected, ","); p.Class != c.class || detected != c.detected {
			t.Errorf("%s: got %+v, want %s and %q", c.name, p, c.class, c.detected)
		}
	}
	if proposals[0].Subject != "customer" {
		t.Errorf("the key is not the subject: %+v", proposals[0])
	}
	if text := fmt.Sprint(proposals); strings.Contains(text, "example.org") || strings.Contains(text, "4111") {
		t.Errorf("a value is quoted: %s", text)
	}
	byName, err := propose.ForSample(t.Context(), gate, "customers", columns, nil)
	if err != nil || byName[1].Class != catalog.Public || byName[5].Class != catalog.Identifier {
		t.Errorf("without rows: %+v, %v", byName, err)
	}
}
