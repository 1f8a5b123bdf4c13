package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/diagram"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/lineage"
)

func (a *app) searchCommand() *cobra.Command {
	facets := map[string]*string{}
	var limit int
	cmd := &cobra.Command{
		Use:   "search [WORD...]",
		Short: "Search names, columns, descriptions, tags, glossary terms and attached metadata",
		Example: "  sluice search customer revenue --zone delivery\n  sluice search --class identifier\n" +
			"  sluice search --context quality",
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			query := map[string]string{"q": strings.Join(args, " "), "limit": fmt.Sprint(limit)}
			for name, value := range facets {
				query[name] = *value
			}
			return fetch(ctx, a, c, client.Request{Path: []string{"search"}, Query: query}, a.out.found)
		}),
	}
	for _, name := range []string{"kind", "zone", "area", "class", "tag", "term", "owner", "context"} {
		facets[name] = cmd.Flags().String(name, "", "only hits with this "+name)
	}
	cmd.Flags().IntVar(&limit, "limit", 20, "the most hits to show, up to 1,000")
	return cmd
}

func (p *printer) found(found service.Found) {
	rows := [][]string{{"name", "kind", "description", "matches"}}
	for _, hit := range found.Items {
		description, _, _ := strings.Cut(hit.Description, "\n")
		name := diagram.Label(lineage.Node{Namespace: hit.Namespace, Name: hit.Name})
		rows = append(rows, []string{name, hit.Kind, description, matchesOf(hit)})
	}
	if found.Total > 0 {
		p.table(rows, nil)
	}
	for _, item := range found.LakeItems {
		p.line("%s", itemMatch(item))
	}
	total := count(int64(found.Total), "hit")
	if found.Truncated {
		total = "over " + total
	}
	p.line("(%s)", total)
	for _, facet := range slices.Sorted(maps.Keys(found.Facets)) {
		var values []string
		for _, value := range slices.Sorted(maps.Keys(found.Facets[facet])) {
			values = append(values, fmt.Sprintf("%s (%d)", value, found.Facets[facet][value]))
		}
		if len(values) > 1 {
			p.line("--%s: %s", facet, strings.Join(values, ", "))
		}
	}
}

// matchesOf says where a hit has the words, apart from its name and its description.
func matchesOf(hit search.Hit) string {
	const mostShown = 4
	var matches []string
	for _, synonym := range hit.Synonyms {
		matches = append(matches, "the synonym "+synonym)
	}
	for _, column := range hit.Columns {
		isNested := func(path string) bool { return strings.HasPrefix(path, column+".") }
		if i := slices.IndexFunc(hit.Copies, func(c search.Copy) bool { return c.Column == column }); i >= 0 {
			matches = append(matches, column+" (renamed copy of "+hit.Copies[i].Of+")")
		} else if !slices.ContainsFunc(hit.Fields, isNested) {
			matches = append(matches, column)
		}
	}
	matches = append(matches, hit.Fields...)
	for _, item := range hit.Items {
		matches = append(matches, itemMatch(item))
	}
	if more := len(matches) - mostShown; more > 0 {
		matches = append(matches[:mostShown], fmt.Sprint(more, " more"))
	}
	return strings.Join(matches, "; ")
}

func itemMatch(item search.Match) string {
	return fmt.Sprintf("%s on %s: %s", item.Context, placeOf(item.Target), item.Excerpt)
}
