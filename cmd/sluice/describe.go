package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/service"
)

func (a *app) describeCommand() *cobra.Command {
	var namespace string
	var profile, versions, reads bool
	cmd := &cobra.Command{
		Use:               "describe [TABLE]",
		Short:             "Show a table's columns, labels and metadata, or list all tables",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			about := func(part ...string) client.Request {
				return client.Request{
					Path:  append([]string{"datasets", args[0]}, part...),
					Query: map[string]string{"namespace": namespace},
				}
			}
			switch {
			case optionalArg(args) == "" && (profile || versions || reads):
				return fault.Invalidf("name a table")
			case optionalArg(args) == "":
				return list(ctx, a, c, route("datasets"), 0, a.out.tables)
			case profile:
				return fetch(ctx, a, c, about("profile"), a.out.profile)
			case versions:
				return list(ctx, a, c, about("versions"), 0, a.out.versions)
			case reads:
				return list(ctx, a, c, about("reads"), 1000, a.out.reads)
			}
			d, err := client.Get[contract.Description](ctx, c, about())
			if err := show(a, d, err, a.out.dataset); err != nil {
				return err
			}
			if a.json || d.Updated.IsZero() { // a source that has not been loaded has no more to show
				return nil
			}
			r := client.Request{Path: []string{"metadata"}, Query: map[string]string{"dataset": d.ID, "parts": "true"}}
			return list(ctx, a, c, r, 100, a.out.items)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&namespace, "namespace", "", "the namespace of a dataset outside the lake")
	flags.BoolVar(&profile, "profile", false, "show nulls, distinct values and ranges")
	flags.BoolVar(&versions, "versions", false, "list the versions that are kept")
	flags.BoolVar(&reads, "reads", false, "list who has read the table, up to 1,000 times")
	cmd.MarkFlagsMutuallyExclusive("profile", "versions", "reads")
	return cmd
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (p *printer) tables(all []contract.Description) {
	if len(all) == 0 {
		p.line("There are no tables yet; `sluice run` or `sluice ingest` writes some.")
		return
	}
	rows := [][]string{{"table", "area", "rows", "version", "updated", ""}}
	for _, d := range all {
		row := []string{d.Name, string(d.Area), humanize.Comma(d.Rows), fmt.Sprint(d.Version), formatTime(d.Updated)}
		if d.Orphaned {
			row = append(row, "orphaned")
		}
		if d.Freshness != nil && d.Freshness.Stale {
			row[len(row)-1] += ", stale"
		}
		rows = append(rows, row)
	}
	p.table(rows, map[int]bool{2: true, 3: true})
}

func (p *printer) dataset(d contract.Description) {
	if d.Kind == catalog.Table {
		size := count(d.Rows, "row")
		place := "metadata: " + d.MetadataLocation
		if d.View != "" {
			size = "a view"
			place = "sql: " + d.View
		}
		p.line("%s (%s): %s, version %d", d.Name, d.Area, size, d.Version)
		p.line("written %s by the step %s (%s)", formatTime(d.Updated), strings.TrimPrefix(d.Pipeline+"/"+d.Step, "/"),
			strings.Join(append([]string{d.StepType}, d.Operations...), ", "))
		p.line("%s", place)
		if d.Author != "" {
			p.line("author: %s", d.Author)
		}
		if d.Freshness != nil {
			p.line("%s", d.Freshness)
		}
		if d.Orphaned {
			p.line("orphaned: no step writes it any more; `sluice drop %s` deletes it", d.Name)
		}
		p.expectations("", d.Expectations)
	} else if d.RenamedTo != "" {
		p.line("%s was renamed to %s at %s", d.Name, d.RenamedTo, formatTime(d.Updated))
	} else if d.Kind == catalog.Dropped {
		p.line("%s was dropped at %s; its lineage and audit entries remain", d.Name, formatTime(d.Updated))
	} else if d.Kind == catalog.Sink && d.Version > 0 {
		p.line("%s (%s sink): %s, at %s", d.Name, d.Area, count(d.Rows, "row"), strings.Join(d.Places, " and "))
		p.line("delivered %s by the step %s/%s", formatTime(d.Updated), d.Pipeline, d.Step)
	} else if d.Kind == catalog.External {
		p.outside(d)
	} else {
		p.line("%s (%s)", d.Name, d.Kind)
		for _, place := range d.Places {
			p.line("loaded from %s", place)
		}
	}
	if len(d.Places) == 0 {
		for _, other := range d.Symlinks {
			p.line("also known as %s in %s", other.Name, other.Namespace)
		}
	}
	p.characteristics(d.Characteristics)
	for _, line := range aboutLines(d.About, d.InheritedTags) {
		p.line("%s", line)
	}
	if len(d.PurposesFrom) > 0 {
		purposes := cmp.Or(strings.Join(d.Purposes, " or "), "no purpose")
		label := "a clearance opens it for"
		if d.Area == catalog.Open && !slices.Contains(d.PurposesFrom, d.ID) {
			label = "made from data that is kept for"
		}
		p.line("%s: %s (from %s)", label, purposes, strings.Join(d.PurposesFrom, ", "))
	}
	if len(d.Columns) == 0 && d.Kind == catalog.Source {
		return
	}
	p.line("")
	rows := [][]string{{"column", "type", "classes", "subject", ""}}
	for _, c := range d.Columns {
		remarks := slices.Concat(outsideRemarks(c.Column), aboutLines(c.About, c.InheritedTags))
		rows = append(rows, []string{c.Name, c.Type, classList(c.Classes), c.Subject, strings.Join(remarks, "; ")})
	}
	p.table(rows, nil)
	for _, c := range d.Columns {
		for _, w := range c.Waivers {
			p.line("%s: the rule %s is waived until %s, approved by %s: %s",
				c.Name, w.Rule, w.Expires, w.ApprovedBy, w.Reason)
		}
	}
	if d.Emptied != "" {
		p.line("\nIt is empty, since its rows have been %s.", d.Emptied)
	}
	if len(d.Closed) > 0 {
		p.line("\nIt is closed, since it no longer meets the policy:")
		p.violations(d.Closed)
	}
	p.influences(d.Influences)
	p.accessList(d.Access)
}

func (p *printer) accessList(list []catalog.Access) {
	if len(list) == 0 {
		return
	}
	p.line("\nWithout clearance, a reader sees what the first entry that admits them shows:")
	rows := [][]string{{"entry", "to", "rows", "masks"}}
	for _, entry := range list {
		filter := strings.Join(strings.Fields(cmp.Or(entry.Rows, "all")), " ")
		rows = append(
			rows,
			[]string{fmt.Sprint(entry.Entry), strings.Join(entry.To, ", "), filter, access.MaskList(entry)},
		)
	}
	p.table(rows, nil)
	p.line("A restricted column without a mask is hidden.")
}

func (p *printer) characteristics(all []contract.Characteristic) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{{"", "stated", "measured"}}
	for _, c := range all {
		rows = append(rows, []string{c.Name, cmp.Or(c.Stated, "not stated"), c.Measured})
	}
	p.line("")
	p.table(rows, nil)
}

func (p *printer) influences(all []catalog.Influence) {
	if len(all) > 0 {
		p.line("\nIts rows were shaped by:")
	}
	for _, influence := range all {
		p.line("  %s (%s, %s)", influence.Column, influence.Class, influence.Kind)
	}
}

func aboutLines(a metadata.About, inherited []metadata.InheritedTag) (lines []string) {
	tags := slices.Clone(a.Tags)
	for _, found := range inherited {
		tags = append(tags, found.Tag+" (from "+found.From+")")
	}
	for _, part := range [][2]string{
		{"", a.Description},
		{"owners: ", strings.Join(a.Owners, ", ")},
		{"purpose: ", a.Purpose},
		{"legal basis: ", a.LegalBasis},
		{"tags: ", strings.Join(tags, ", ")},
		{"terms: ", strings.Join(a.Terms, ", ")},
	} {
		if part[1] != "" {
			lines = append(lines, part[0]+part[1])
		}
	}
	return lines
}

func (p *printer) items(items []metadata.Item) {
	for _, item := range items {
		text := string(item.Properties)
		var comment struct{ Text string }
		if item.Context == metadata.ContextComment && json.Unmarshal(item.Properties, &comment) == nil {
			text = comment.Text
		}
		place := placeOf(item.Target)
		p.line("\n%s on %s, by %s at %s:\n  %s", item.Context, place, item.Author, formatTime(item.Created), text)
	}
}

// placeOf says what an item is attached to, within its dataset.
func placeOf(t metadata.Target) string {
	if t.IsZone() {
		return "the zone " + t.Zone
	}
	return strings.TrimSpace("the " + t.Granularity + " " + t.Column + t.File)
}

func (p *printer) profile(profile service.Profile) {
	p.line("version %d: %s\n", profile.Version, count(profile.Rows, "row"))
	rows := [][]string{{"column", "nulls", "distinct (estimate)", "min", "max"}}
	for _, c := range profile.Columns {
		row := []string{c.Name, humanize.Comma(c.Nulls), humanize.Comma(c.Distinct)}
		if c.Min != nil {
			row = append(row, *c.Min, *c.Max)
		}
		rows = append(rows, row)
	}
	p.table(rows, map[int]bool{1: true, 2: true})
}

func (p *printer) versions(all []catalog.Dataset) {
	rows := [][]string{{"version", "rows", "written", "run"}}
	for _, d := range all {
		rows = append(rows, []string{fmt.Sprint(d.Version), humanize.Comma(d.Rows), formatTime(d.Updated), d.Run})
	}
	p.table(rows, map[int]bool{0: true, 1: true})
}

func (p *printer) reads(all []access.Read) {
	rows := [][]string{{"time", "principal", "version", "via", "columns"}}
	for _, r := range all {
		rows = append(rows,
			[]string{formatTime(r.Time), r.Principal, fmt.Sprint(r.Version), r.Via, strings.Join(r.Columns, ", ")})
	}
	p.table(rows, map[int]bool{2: true})
}
