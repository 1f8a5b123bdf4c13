package audit

// The outcomes that an audit entry can record. An action that the gate allows does not always happen, so the entry
// says what came of it. The values are stored in the trail, and must not change.
const (
	// Outcomes of any action.

	Started    = "started"    // it has begun; a later entry says how it ended
	Done       = "done"       // it was carried out
	Incomplete = "incomplete" // it did all that it could, but less than was asked
	Failed     = "failed"     // it was not carried out
	DryRun     = "rehearsed"  // it was a dry run, and changed nothing

	// Outcomes of decisions for which nothing was attempted.

	Asked   = "asked"   // someone asked what the gate would decide
	Checked = "checked" // a step was validated
	Listed  = "listed"  // the decision determined whether a table appears in an Iceberg listing

	// Outcomes of a step.

	Read       = "read"       // it is about to read its source
	Denied     = "denied"     // the gate refused it
	Unchanged  = "unchanged"  // it was skipped, since nothing that it depends on had changed
	Staged     = "staged"     // it is about to read its inputs and stage its output
	Committed  = "committed"  // its output was committed
	Abandoned  = "abandoned"  // it was allowed, but its output was not committed
	Delivering = "delivering" // its output is about to be handed to a sink

	// Outcomes of judging a table again after labels have changed.

	Relabelled = "relabelled" // the table still meets the policy
	Closed     = "closed"     // the table no longer meets the policy
)
