package runner

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// maxLabelRounds is far more than the few rounds that labels take to settle, since they only ever get stricter.
const maxLabelRounds = 20

// settleFeedbackLabels has a check go round its cycles until their labels stay as they are. The check then shows a
// denial that a real run would meet only in a later round.
func (r *run) settleFeedbackLabels(ctx context.Context, tasks []step.Task) {
	var fedBack []string
	for _, t := range tasks {
		fedBack = append(fedBack, t.Feedback...)
	}
	if len(fedBack) == 0 {
		return
	}
	trial := &run{
		runner:    r.runner,
		shared:    r.shared.Trial(),
		sources:   r.sources,
		lock:      r.lock,
		blockedBy: map[string]string{},
	}
	var lastLabels string
	for range maxLabelRounds {
		for _, u := range unitsOf(tasks) {
			trial.runUnit(ctx, u)
		}
		var labels string
		for _, name := range fedBack {
			if table := trial.shared.Uncommitted(name); table != nil {
				r.shared.Assume(table)
				labels += lake.LabelDigest(table.Relation)
			}
		}
		if labels == lastLabels || len(trial.blockedBy) > 0 {
			return
		}
		lastLabels = labels
	}
}
