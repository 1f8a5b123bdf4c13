package executor

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

const kindRun = "run"

var rulesKey = catalog.Key{Kind: "setting", ID: "rules"}

// storedRules identifies the policy, zones, users and readers that the latest run started with.
type storedRules struct {
	Digest string `json:"digest"`
}

// begin records that the run has started, and makes its rules the catalog's current ones.
func (r *run) begin(ctx context.Context) error {
	rules := storedRules{digest(r.gate.Digest(), r.definition.Zones, r.definition.Users, r.definition.Tables)}
	for {
		current, revision, err := catalog.Read[storedRules](ctx, r.store, rulesKey)
		if err != nil {
			return err
		}
		var change catalog.Change
		change.Expect(rulesKey, revision)
		r.rulesRevision = revision
		if current != rules {
			r.rulesRevision++
			change.PutJSON(rulesKey, rules)
			for _, zone := range r.definition.Zones {
				change.PutJSON(catalog.Key{Kind: catalog.KindZone, ID: zone.Name}, zone)
			}
		}
		r.record(&change)
		if err := r.store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// checkRules fails if another run has since started under other rules.
func (r *run) checkRules(ctx context.Context) error {
	_, revision, err := catalog.Read[storedRules](ctx, r.store, rulesKey)
	if err == nil && revision != r.rulesRevision {
		return fault.New(fault.Conflict, "the policy, zones or users changed while the step ran, so it was not committed; run it again")
	}
	return err
}

// quoted covers double quotes too, which are often put around a value by mistake.
var quoted = regexp.MustCompile(`['"].*['"]|['"].*|\b\d{4,}\b`)

// record adds the run's report to a change. Errors can quote a step's SQL, whose literals stay out of the catalog.
func (r *run) record(change *catalog.Change) {
	report := r.report
	report.Steps = slices.Clone(report.Steps)
	for i, step := range report.Steps {
		first, _, _ := strings.Cut(step.Error, "\n")
		report.Steps[i].Error = quoted.ReplaceAllString(first, "?")
	}
	change.PutJSON(catalog.Key{Kind: kindRun, ID: report.ID}, report)
}
