package projecttest

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Rows collects a query's result, each row as its values with spaces between them.
type Rows []string

// Header ignores the columns.
func (*Rows) Header([]catalog.Column) error { return nil }

// Row adds a row.
func (r *Rows) Row(values []any) error {
	*r = append(*r, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	return nil
}

// QueryText returns a query's result in the form "1 a; 2 b".
func (p *Project) QueryText(sql string) string {
	p.T.Helper()
	var result Rows
	Must(p.T, p.Query(p.T.Context(), Owner, sql, &result))
	return strings.Join(result, "; ")
}

// WantRows checks a query's result, given in the form "1 a; 2 b".
func (p *Project) WantRows(sql, want string) {
	p.T.Helper()
	if got := p.QueryText(sql); got != want {
		p.T.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

// AwaitRows is like WantRows, but waits up to a minute for the result. The query's tables need not exist yet.
func (p *Project) AwaitRows(sql, want string) {
	p.T.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		var got Rows
		if p.Query(p.T.Context(), Owner, sql, &got) == nil && strings.Join(got, "; ") == want {
			return
		}
	}
	p.WantRows(sql, want)
}
