package scan_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

const namespace = "postgres://db:5432"

// warehouse declares a dbt project whose marts are open. A test may add keys to the system.
const warehouse = `
users: {sam: {roles: [steward]}, ana: {roles: [business_user]}}
systems:
  wh:
    dbt: target
    namespace: ` + namespace + `
    open: ["marts.*"]
`

type object = map[string]any

// artifacts are those of a dbt project in the database d, which has the source public.customer.
type artifacts struct{ nodes, built object }

func newArtifacts() *artifacts { return &artifacts{nodes: object{}, built: object{}} }

var tableInSQL = regexp.MustCompile(`d\.(\w+)\.(\w+)`)

func nodeID(schema, table string) string {
	if schema == "public" {
		return "source.p.shop." + table
	}
	return "model.p." + table
}

// model adds SCHEMA.TABLE, with the columns that catalog.json has for it. It depends on each d.SCHEMA.TABLE in its SQL.
func (a *artifacts) model(name, sql string, columns ...string) *artifacts {
	schema, table, _ := strings.Cut(name, ".")
	inputs := []string{}
	for _, match := range tableInSQL.FindAllStringSubmatch(sql, -1) {
		inputs = append(inputs, nodeID(match[1], match[2]))
	}
	id := nodeID(schema, table)
	a.nodes[id] = object{
		"resource_type": "model", "database": "d", "schema": schema, "name": table,
		"original_file_path": "models/" + table + ".sql", "checksum": object{"checksum": fmt.Sprint(len(sql))},
		"compiled_code": sql, "depends_on": object{"nodes": inputs},
	}
	a.built[id] = builtTable(columns...)
	return a
}

// uncompiled drops all SQL, as `dbt parse` does.
func (a *artifacts) uncompiled() *artifacts {
	for _, node := range a.nodes {
		delete(node.(object), "compiled_code")
	}
	return a
}

func builtTable(names ...string) object {
	columns := object{}
	for i, name := range names {
		columns[name] = object{"name": name, "type": "text", "index": i}
	}
	return object{"columns": columns}
}

func (a *artifacts) write(p *project) {
	p.T.Helper()
	const id = "source.p.shop.customer"
	customer := object{
		"resource_type": "source", "database": "d", "schema": "public", "name": "customer",
		"columns": object{"email": object{"name": "email", "meta": object{"sluice": object{"class": "identifier"}}}},
	}
	for name, content := range map[string]object{
		"manifest": {"metadata": object{"project_name": "p", "adapter_type": "postgres"}, "nodes": a.nodes, "sources": object{id: customer}},
		"catalog":  {"nodes": a.built, "sources": object{id: builtTable("id", "name", "email", "country")}},
	} {
		encoded, err := json.Marshal(content)
		projecttest.Must(p.T, err)
		p.WriteFile("target/"+name+".json", string(encoded))
	}
}

type project struct{ *projecttest.Project }

func newProject(t *testing.T, definition string, a *artifacts) *project {
	p := &project{projecttest.New(t, definition)}
	if a != nil {
		a.write(p)
	}
	return p
}

func (p *project) tryScan(request contract.ScanRequest) (contract.ScanReport, error) {
	return p.Service().Systems.Scan(p.T.Context(), projecttest.Owner, request)
}

// wantScan scans all systems, and checks the findings, each given as "RULE DATASET.COLUMN".
func (p *project) wantScan(findings ...string) contract.ScanReport {
	p.T.Helper()
	report, err := p.tryScan(contract.ScanRequest{})
	projecttest.Must(p.T, err)
	wantFindings(p.T, report, findings...)
	return report
}

func wantFindings(t *testing.T, report contract.ScanReport, want ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, strings.TrimSuffix(f.Rule+" "+f.Dataset+"."+f.Column, "."))
	}
	wantSame(t, "findings", got, want...)
}

func wantSame(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func notesOf(report contract.ScanReport) string {
	var notes []string
	for _, system := range report.Systems {
		notes = slices.Concat(notes, system.Gaps, system.Notes)
	}
	return strings.Join(notes, "\n")
}

func (p *project) describe(name string) contract.Description {
	p.T.Helper()
	d, err := p.Service().Describe(p.T.Context(), projecttest.Owner, contract.Ref{Name: name})
	projecttest.Must(p.T, err)
	return d
}

func (p *project) column(name string) contract.DescribedColumn {
	p.T.Helper()
	return p.describe(name).Columns[0]
}

func (p *project) lineage(name string, o lineage.Options) lineage.Graph {
	p.T.Helper()
	g, err := p.Service().Lineage(p.T.Context(), projecttest.Owner, contract.Ref{Name: name}, o)
	projecttest.Must(p.T, err)
	return g
}

// edgesOf writes the edges of one kind as "FROM > TO", with a ~ for > if the edge is coarse.
func edgesOf(g lineage.Graph, kind string) (edges []string) {
	names := map[string]string{}
	for _, n := range g.Nodes {
		names[n.ID] = strings.TrimSuffix(n.Name+"."+n.Column, ".")
	}
	for _, e := range g.Edges {
		arrow := " > "
		if e.Coarse {
			arrow = " ~ "
		}
		if e.Kind == kind {
			edges = append(edges, names[e.From]+arrow+names[e.To])
		}
	}
	return edges
}

// directlyInto lists the edges into a column, or into the columns of a dataset.
func (p *project) directlyInto(name string) []string {
	p.T.Helper()
	return edgesOf(p.lineage(name, lineage.Options{Direction: "upstream", Depth: 1, Columns: true}), "direct")
}

// report sends an OpenLineage event of a job, whose inputs and outputs are JSON.
func (p *project) report(job, inputs, outputs string) {
	p.T.Helper()
	const event = `{"eventTime": "2025-01-01T00:00:00Z", "job": {"namespace": "jobs", "name": %q}, "inputs": [%s], "outputs": [%s]}`
	projecttest.Must(
		p.T,
		p.Service().Report(p.T.Context(), projecttest.Owner, fmt.Appendf(nil, event, job, inputs, outputs)),
	)
}

// wantNotOnDisk checks that no file of the catalog has a text in clear.
func (p *project) wantNotOnDisk(text string) {
	p.T.Helper()
	for path, content := range p.StateFiles("") {
		if strings.Contains(content, text) {
			p.T.Errorf("%s has %q", path, text)
		}
	}
}
