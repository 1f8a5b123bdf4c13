// Package architecture assesses a project by the nine aspects of the Data Lake Architecture Framework of Giebler et al.
package architecture

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
)

const maxExamples = 20

type aspect struct{ contract.Aspect }

func (a *aspect) has(format string, args ...any) {
	a.InPlace = append(a.InPlace, fmt.Sprintf(format, args...))
}

func (a *aspect) counts(what string, n int) {
	if n > 0 {
		a.has("%s: %d", what, n)
	}
}

// lacks adds a gap if missing is true.
func (a *aspect) lacks(missing bool, what, fix string) {
	if missing {
		a.Missing = append(a.Missing, contract.Gap{What: what, Fix: fix})
	}
}

// lackedBy adds a gap that counts the names and gives some as examples, unless there are none.
func (a *aspect) lackedBy(names []string, what, fix string) {
	if len(names) > 0 {
		a.Missing = append(a.Missing, contract.Gap{
			What:     fmt.Sprintf("%s: %d", what, len(names)),
			Fix:      fix,
			Examples: names[:min(len(names), maxExamples)],
		})
	}
}

// Report says for each aspect what is in place and what is missing.
func Report(
	ctx context.Context,
	project *definition.Project,
	store catalog.Store,
	inNeo4j bool,
) ([]contract.Aspect, error) {
	f, err := gather(ctx, project, store)
	if err != nil {
		return nil, err
	}
	f.inNeo4j = inNeo4j
	var report []contract.Aspect
	for _, part := range []struct {
		name string
		fill func(*aspect)
	}{
		{"infrastructure", f.infrastructure},
		{"storage", f.storage},
		{"data flow", f.flow},
		{"modelling", f.modelling},
		{"organisation", f.organisation},
		{"processes", f.processes},
		{"metadata", f.metadata},
		{"security and privacy", f.security},
		{"quality", f.quality},
	} {
		a := aspect{contract.Aspect{Name: part.name, InPlace: []string{}, Missing: []contract.Gap{}}}
		part.fill(&a)
		report = append(report, a.Aspect)
	}
	return report, nil
}

func (f facts) infrastructure(a *aspect) {
	onSpark := f.countSteps(func(s *definition.Step) bool { return s.OnSpark })
	switch {
	case onSpark > 0:
		a.counts("steps that run on Spark", onSpark)
		a.counts(
			"steps that run in the embedded DuckDB",
			f.countSteps(func(s *definition.Step) bool { return !s.OnSpark }),
		)
	case f.Spark.Address != "":
		a.has("steps run in the embedded DuckDB; Spark is configured, and no step uses it")
	default:
		a.has("steps run in the embedded DuckDB")
	}
	if len(f.Kafka.Brokers) > 0 {
		a.has("topics are in Kafka")
	}
	a.has("the catalog is in %s", map[bool]string{false: "SQLite", true: "Neo4j"}[f.inNeo4j])
}

func (f facts) storage(a *aspect) {
	rows := 0
	for _, t := range f.tables {
		rows += int(t.Rows)
	}
	place := "on local disk"
	if f.Storage.Open.Root != "" {
		place = "on S3"
	}
	views := len(f.tablesThat(func(t table) bool { return t.View != "" }))
	a.counts("Iceberg tables "+place, len(f.tables)-views)
	a.counts("views", views)
	a.counts("rows in their current versions", rows)
	a.lacks(len(f.tables) == 0, "there is no table", "write some with `sluice run` or `sluice ingest`")
}

func (f facts) flow(a *aspect) {
	steps := f.Steps()
	written := f.tablesThat(func(table) bool { return true })
	a.counts("sources", len(f.Sources))
	a.counts("sinks", len(f.Sinks))
	a.counts("batch steps", f.countSteps(func(s *definition.Step) bool { return !s.Streamed }))
	a.counts("stream steps", f.countSteps(func(s *definition.Step) bool { return s.Streamed }))
	if f.Lagoon != nil {
		a.has("it is a lagoon of another lake")
	}
	a.counts("pipelines stored over the API", f.stored)
	var unwritten []string
	for _, step := range steps {
		if _, found := slices.BinarySearch(written, step.To); !found && !slices.Contains(f.delivered, step.To) {
			unwritten = append(unwritten, step.To)
		}
	}
	a.lackedBy(unwritten, "steps that have never written their table", "see why with `sluice check`")
	a.lackedBy(
		f.tablesThat(func(t table) bool { return t.Pipeline == "" }),
		"tables loaded by hand",
		"declare a source and a step for each, so that it can be loaded again",
	)
}

func (f facts) modelling(a *aspect) {
	for _, zone := range f.Zones {
		if zone.Modelling != "" {
			a.has("%s: %s", zone.Name, zone.Modelling)
		}
	}
	a.lackedBy(
		f.zonesThat(func(z catalog.Zone) bool { return z.Modelling == "" }),
		"zones with no modelling approach",
		"set `modelling` on each",
	)
}

func (f facts) organisation(a *aspect) {
	a.has("zones: %s", strings.Join(f.zonesThat(func(catalog.Zone) bool { return true }), ", "))
	a.counts("tables with an owner", len(f.tablesThat(func(t table) bool { return len(t.about.Owners) > 0 })))
	a.lackedBy(
		f.tablesThat(func(t table) bool { return len(t.about.Owners) == 0 }),
		"tables with no owner",
		"`sluice annotate TABLE --owner USER`",
	)
	hasNoZone := func(t table) bool {
		_, ok := f.Zone(t.Zone)
		return !ok
	}
	a.lackedBy(f.tablesThat(hasNoZone), "tables in a zone that no longer exists", "list that zone again")
}

func (f facts) processes(a *aspect) {
	a.has("every step passes the gate twice, and every run is recorded with the digests of its definition and policy")
	keepsHistory := func(t table) bool {
		zone, _ := f.Zone(t.Zone)
		return zone.Historized && !t.Anonymized
	}
	a.counts("tables that keep their history", len(f.tablesThat(keepsHistory)))
	a.lackedBy(
		f.tablesThat(func(t table) bool { return t.personal() && f.Retention(t.Name) == definition.Retention{} }),
		"tables of personal data with no retention",
		"set `retention` under `tables`, and run `sluice maintain` daily",
	)
	a.lackedBy(
		f.tablesThat(func(t table) bool { return len(t.Closed) > 0 }),
		"closed tables",
		"`sluice reclassify` lists them with their fixes",
	)
}

func (f facts) metadata(a *aspect) {
	a.counts("tables with column lineage", len(f.tables))
	a.counts("glossary terms", f.terms)
	a.counts("external datasets, from reported lineage", f.externals)
	if f.OpenLineage.URL+f.OpenLineage.File != "" {
		a.has("runs are sent out as OpenLineage events")
	}
	a.lackedBy(
		f.tablesThat(func(t table) bool { return t.about.Description == "" }),
		"tables with no description",
		"`sluice annotate TABLE --description TEXT`",
	)
	a.lacks(f.terms == 0, "there is no glossary", "`sluice glossary define TERM DEFINITION`")
}

func (f facts) security(a *aspect) {
	a.counts("sealed tables", len(f.tablesThat(func(t table) bool { return t.Sealed })))
	a.counts(
		"protected tables that rely on the storage's encryption",
		len(f.tablesThat(func(t table) bool { return t.Area == catalog.Protected && !t.Sealed })),
	)
	a.counts("releases with measured anonymity", len(f.tablesThat(func(t table) bool { return t.Anonymized })))
	a.counts("users", len(f.Users))
	if f.OIDC != nil {
		a.has("sign-in through OpenID Connect")
	}
	a.lacks(
		len(f.Users) == 0 && f.OIDC == nil,
		"there are no users, so only the folder's owner can work",
		"list them under `users`, or set `oidc`",
	)
	a.lackedBy(
		f.tablesThat(func(t table) bool { return t.has(catalog.Unclassified) }),
		"tables with unclassified columns",
		"declare their classes in the source's `columns`",
	)
	a.lackedBy(
		f.tablesThat(func(t table) bool { return t.personal() && (t.about.Purpose == "" || t.about.LegalBasis == "") }),
		"tables of personal data with no purpose or legal basis",
		"`sluice annotate TABLE --purpose TEXT --legal-basis TEXT`",
	)
}

func (f facts) quality(a *aspect) {
	a.counts("tables with a profile", len(f.tablesThat(func(t table) bool { return len(t.Counts) > 0 })))
	a.lackedBy(f.tablesThat(func(t table) bool {
		return t.Rows == 0 && t.View+t.Emptied == "" && !strings.HasSuffix(t.Name, "_quarantine") && !f.isSetAside(t)
	}), "empty tables", "check their sources and filters")
	checked := func(t table) bool { return len(t.Expectations) > 0 || f.Tables[t.Name].Schema.Policy != "" }
	a.counts("tables with expectations or a declared schema", len(f.tablesThat(checked)))
	a.lackedBy(
		f.tablesThat(func(t table) bool { return !checked(t) && t.View == "" }),
		"tables with no expectations",
		"add `expectations` to their steps, or `columns` under `tables`",
	)
	a.lackedBy(f.tablesThat(func(t table) bool {
		return slices.ContainsFunc(t.Expectations, func(c catalog.Checked) bool { return c.Failed > 0 })
	}), "tables whose last rows failed an expectation", "`sluice describe TABLE` has the counts")
}
