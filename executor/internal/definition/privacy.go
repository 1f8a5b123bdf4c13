package definition

import (
	"cmp"
	"math"
	"strings"
	"time"
)

const (
	// defaultDelta is small beside one over the number of people in most tables.
	defaultDelta = 1e-6
	// defaultBudgetDelta pays for ten releases with that.
	defaultBudgetDelta = 1e-5
	// smallestBound is the least size of the larger of two bounds.
	smallestBound = 1e-15
)

// Privacy is the part of an anonymize block that makes a report differentially private.
type Privacy struct {
	Epsilon, Delta float64
	// MaxGroups is the most cells of one grouping that a person counts in.
	MaxGroups int
	// MinPeople is the block's `k` if it states one. No cell is released whose noisy count of people is lower.
	MinPeople int     `json:",omitzero"`
	Bounds    []Bound `json:",omitzero"`
}

// Bound limits what one person adds to a measure in one cell.
type Bound struct {
	Measure   string
	Low, High float64
	At        Position `json:"-"`
}

// PrivacyBudget is what the private reports on one kind of subject may spend together.
type PrivacyBudget struct {
	Epsilon, Delta float64
	// Per is how long spending counts, or 0 if it counts for ever.
	Per time.Duration
}

// privacy reads the keys of an anonymize block that belong to `epsilon`. It returns nil if the block has none.
func (b *builder) privacy(block *node) *Privacy {
	if block.get("epsilon") == nil {
		for _, key := range []string{"delta", "max_groups", "bounds"} {
			if f, isSet := block.field(key); isSet {
				b.add(f.at, "%s belongs to a private report; add `epsilon`, or remove it", key)
			}
		}
		return nil
	}
	for _, key := range []string{"columns", "aggregate", "l", "t", "recoding", "hold"} {
		if f, isSet := block.field(key); isSet {
			b.add(f.at, "%s does not go with `epsilon`, which is for a report that groups in its SQL; remove it", key)
		}
	}
	for _, key := range []string{"max_suppression", "max_share", "small_groups"} {
		if f, isSet := block.field(key); isSet {
			b.add(f.at, "%s does not go with `epsilon`, since it would tell of the exact data; remove it", key)
		}
	}
	privacy := &Privacy{
		Epsilon:   block.get("epsilon").number(),
		Delta:     valueOr(block.get("delta"), defaultDelta),
		MaxGroups: int(cmp.Or(block.get("max_groups").number(), 1)),
		MinPeople: int(block.get("k").number()),
	}
	for _, f := range b.checkUnique(block.get("bounds").entries(), "measure") {
		ends := f.value.list()
		if len(ends) != 2 {
			continue // the schema has reported it
		}
		bound := Bound{Measure: f.key, Low: ends[0].number(), High: ends[1].number(), At: f.at}
		if bound.Low >= bound.High {
			b.add(f.at, "the bounds of %s do not rise; write the lower one first, as in [0, 500]", f.key)
		}
		if max(math.Abs(bound.Low), math.Abs(bound.High)) < smallestBound && bound.Low < bound.High {
			b.add(f.at, "the bounds of %s are too near 0 to compute with; measure it in a smaller unit", f.key)
		}
		privacy.Bounds = append(privacy.Bounds, bound)
	}
	return privacy
}

func (b *builder) privacyBudgets(n *node) map[string]PrivacyBudget {
	if n == nil {
		return nil
	}
	budgets := map[string]PrivacyBudget{}
	for _, f := range b.checkUnique(n.entries(), "kind of subject") {
		if per := f.value.get("per"); strings.HasSuffix(per.text(), "m") {
			b.add(per.at, "per: %s would be minutes; write 30d for a month, or spell out `minutes`", per.text())
		}
		budgets[f.key] = PrivacyBudget{
			Epsilon: f.value.get("epsilon").number(),
			Delta:   valueOr(f.value.get("delta"), defaultBudgetDelta),
			Per:     b.span(f.value.get("per")),
		}
	}
	return budgets
}

// IsPrivate reports whether the step's block asks for differential privacy.
func (s *Step) IsPrivate() bool { return s.Anonymize != nil && s.Anonymize.Privacy != nil }
