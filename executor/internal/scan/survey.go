package scan

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/symlink"
	"github.com/sluice-data/sluice/policy"
)

// survey works out what the catalog should say about the world outside the lake, and what the policy objects to.
type survey struct {
	*Scanner
	known *state
	time  time.Time
	// rules has each system's declarations, by its name.
	rules map[string]*systemRules

	// datasets has every outside dataset as it is to be stored, and ids their sorted ids.
	datasets map[string]*catalog.Dataset
	ids      []string
	// inLake has the lake's sources, and those of its tables and sinks that the survey has needed.
	inLake map[string]*catalog.Dataset
	// view shows the catalog as if the datasets were stored.
	view *symlink.View
	// otherNames has those of the outside datasets and of the definition's sources.
	otherNames map[string][]catalog.Name
	// shownAs maps a column to the one that it is shown as, if its dataset has a symlink.
	shownAs map[string]string

	// graph has the flows between columns, and inputs the datasets that each dataset is made from.
	graph  graph
	inputs map[string][]string
	// zoned has the results of zonedInputs.
	zoned map[string][]policy.OutsideInput

	suggestions []contract.Suggestion
	findings    []contract.ScanFinding
	waived      []contract.ScanFinding
}

func (s *Scanner) survey(ctx context.Context, who policy.Principal, known *state) (v *survey, err error) {
	v = &survey{
		Scanner:  s,
		known:    known,
		time:     time.Now().UTC(),
		rules:    map[string]*systemRules{},
		datasets: map[string]*catalog.Dataset{},
		inLake:   map[string]*catalog.Dataset{},
		shownAs:  map[string]string{},
		graph:    newGraph(),
		inputs:   map[string][]string{},
		zoned:    map[string][]policy.OutsideInput{},
	}
	for _, system := range s.Definition.Systems {
		v.rules[system.Name] = newSystemRules(system)
	}
	v.composeAll()
	if err := v.readSymlinks(ctx); err != nil {
		return nil, err
	}
	if err := v.connect(ctx); err != nil {
		return nil, err
	}
	v.classify()
	v.suggest()
	v.setOrigins()
	return v, v.judge(ctx, who)
}

// dataset returns a dataset outside the lake or in it, or nil.
func (v *survey) dataset(id string) *catalog.Dataset {
	if d := v.datasets[id]; d != nil {
		return d
	}
	return v.inLake[id]
}

// sightings returns those of a dataset, in the order of their origins.
func (v *survey) sightings(id string) []*sighting {
	if r := v.known.records[id]; r != nil {
		return r.inOrder()
	}
	return nil
}

// systemsOf returns the declarations of the systems that have sighted a dataset.
func (v *survey) systemsOf(id string) (rules []*systemRules) {
	if r := v.known.records[id]; r != nil {
		for _, o := range r.origins() {
			if own := v.rules[o.system()]; !slices.Contains(rules, own) {
				rules = append(rules, own)
			}
		}
	}
	return rules
}
