package scan

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// suggest lists the columns without a class that look personal, first those whose values reach an open dataset.
// It leaves out views and models, whose classes belong further upstream.
func (v *survey) suggest() {
	// The guesses flow like a class, in a graph of their own.
	const guessed = catalog.Unclassified
	guesses := newGraph()
	guesses.arrows = v.graph.arrows
	byNode := map[string]int{}
	for _, id := range v.ids {
		sightings := v.sightings(id)
		if len(sightings) == 0 || slices.ContainsFunc(sightings, (*sighting).isDerived) {
			continue
		}
		for _, c := range v.datasets[id].Columns {
			sighted := sightings[0].column(c.Name)
			if len(c.Classes) > 0 || sighted == nil || sighted.Guess == "" || !c.Gone.IsZero() {
				continue
			}
			node := v.node(catalog.ColumnKey(id, c.Name))
			guesses.declare(node, guessed, "", "")
			byNode[node] = len(v.suggestions)
			v.suggestions = append(v.suggestions, contract.Suggestion{
				System: v.systemsOf(id)[0].Name,
				Column: dotted(sightings[0].Name, c.Name),
				Class:  sighted.Guess,
				Reason: sighted.GuessReason,
			})
		}
	}
	guesses.spread()
	for _, id := range v.ids {
		d := v.datasets[id]
		if d.Area != catalog.Open || isGone(d) {
			continue
		}
		for _, column := range currentColumns(d, func(string) bool { return true }) {
			if l, isReached := guesses.labels[v.node(column)][guessed]; isReached {
				s := &v.suggestions[byNode[l.path[0]]]
				s.Reaches = cmp.Or(s.Reaches, catalog.WithoutNamespace(column.ID))
			}
		}
	}
	var exposed, others []contract.Suggestion
	for _, s := range v.suggestions {
		if s.Reaches != "" {
			exposed = append(exposed, s)
		} else {
			others = append(others, s)
		}
	}
	v.suggestions = append(exposed, others...)
}
