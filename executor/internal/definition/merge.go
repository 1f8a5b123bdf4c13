package definition

// Merge says how rows are matched with those that a table has.
type Merge struct {
	Key []string
	// OrderBy decides among rows with one key: the greatest wins.
	OrderBy string
	// OnMatch is Update, Keep, Satellite or Supersede.
	OnMatch string
	// Stamped is set if the rows have a LoadTime, which is the same for all tables of one commit.
	Stamped bool
	// DeletesMissing is set if a key that has left the source counts as deleted. DeleteFlag, if set, is a column that
	// marks deleted rows. Both are omitted when unset, since the struct is part of steps' digests.
	DeletesMissing bool   `json:",omitzero"`
	DeleteFlag     string `json:",omitzero"`
}

// What a merge does with a row whose key the table has.
const (
	Update = "update" // replace the old row
	Keep   = "keep"   // keep the old row
	// Satellite adds the row if it differs from the key's latest one, in a vault. Its value is in steps' digests, and
	// has nothing to do with `mode: history`.
	Satellite = "history"
	// Supersede is `mode: history`: if the row differs from the key's open one, it closes that and adds the row.
	Supersede = "supersede"
)

// The columns that say when a row of a history was its key's current one. An open row has no ValidTo.
const (
	ValidFrom = "valid_from"
	ValidTo   = "valid_to"
)

const historyMode = "history"

// Deletes reports whether the merge takes notice of deleted rows.
func (m Merge) Deletes() bool { return m.DeletesMissing || m.DeleteFlag != "" }

// KeepsHistory reports whether the step has `mode: history`.
func (s *Step) KeepsHistory() bool { return s.Merge.OnMatch == Supersede }

// DeclaredMode returns the step's mode as the definition spells it.
func (s *Step) DeclaredMode() string {
	if s.KeepsHistory() {
		return historyMode
	}
	return s.Mode
}

// merge reads a step's key, and the settings that go with one.
func (b *builder) merge(step *Step, setting func(string) *node) {
	deletes := setting("deletes")
	if setting("key") != nil {
		step.Merge = Merge{
			Key:            setting("key").textsOrOne(),
			OrderBy:        setting("order_by").text(),
			OnMatch:        valueOr(setting("on_match"), Update),
			DeletesMissing: deletes.text() == "missing",
			DeleteFlag:     deletes.get("flag").text(),
		}
	} else if deletes != nil {
		b.add(deletes.at, "deleted rows are found by their key; add `mode: merge, key: [id]`, "+
			"or remove `deletes`, which an overwrite does not need")
	}
	if step.Mode != historyMode {
		return
	}
	if onMatch := setting("on_match"); onMatch != nil {
		b.add(onMatch.at, "a history keeps both the old row and the new one; remove `on_match`")
	}
	step.Mode = "merge"
	step.Merge.OnMatch = Supersede
}

// checkMerge checks a step's key against its other settings.
func (b *builder) checkMerge(step *Step) {
	switch {
	case step.KeepsHistory() && len(step.Merge.Key) == 0:
		b.add(step.At, "a history needs to know which rows are the same thing; add a key, as in `key: [id]`")
	case (step.Mode == "merge") != (len(step.Merge.Key) > 0):
		b.add(step.At, "`mode: merge` and `key` go together, as in `mode: merge, key: [id]`")
	case step.Mode == "merge" && step.Anonymize != nil:
		b.add(step.At, "a table that is written through anonymize cannot be merged into; use overwrite or append")
	case step.Merge.DeletesMissing && step.Streamed:
		b.add(step.At, "a stream sees only new rows, and so cannot tell which keys are gone; "+
			"have a column mark them, as in `deletes: {flag: is_deleted}`")
	case step.Merge.DeletesMissing && b.project.readsBlobs(step):
		b.add(step.At, "a merge of blobs sees only new files, and so cannot tell which are gone; use `mode: overwrite`")
	}
}

func (p *Project) readsBlobs(step *Step) bool {
	source := p.Sources[step.From]
	return source != nil && source.Blobs != nil
}

// checkSharedMerges refuses the merges that need their table for themselves.
func (b *builder) checkSharedMerges() {
	for _, step := range b.project.Steps() {
		switch {
		case !step.Shared:
		case step.Merge.DeletesMissing:
			b.add(step.At, "`deletes: missing` would delete the rows of the other steps that write %s; "+
				"give this step a table of its own", step.To)
		case step.KeepsHistory() != b.writers[step.To].KeepsHistory():
			b.add(step.At, "only some of the steps that write %s keep a history; give all of them `mode: history`",
				step.To)
		}
	}
}
