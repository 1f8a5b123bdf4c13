package review

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/policy"
)

// View is what one revision allows.
type View struct {
	// Steps has the steps that write each table.
	Steps map[string][]Step
	// Tables has the tables that the steps would write, and those that exist.
	Tables map[string]catalog.Dataset
	// Reads holds, for each table, who may read it, and Actions, for each action, who may take it.
	Reads, Actions map[string][]string
	// Masks has the readings that show only a part of the table.
	Masks map[Reading]Mask
	// Beneath has the tables that each view reads.
	Beneath map[string][]string
	// Provenance has that of the versions which the steps would write.
	Provenance map[catalog.Key]provenance.Graph
	// Purposes and FollowingTags are as the definition declares them.
	Purposes      map[string][]string
	FollowingTags []string
	// Budgets are the declared privacy budgets, by kind of subject.
	Budgets map[string]definition.PrivacyBudget
}

// Step is a step as the gate judges it before it runs.
type Step struct {
	Name    string
	Allowed bool
	// Verdict says that in words, with the rules that deny the step.
	Verdict string
	// Warnings has the rule of each warning, with its column if it has one.
	Warnings []string
	Input    policy.Input
}

type differences []contract.Difference

func (d *differences) add(kind string, gain bool, object, before, after string) {
	if before == after {
		return
	}
	effect := "loss"
	if gain {
		effect = "gain"
	}
	*d = append(*d, contract.Difference{Kind: kind, Effect: effect, Object: object, Before: before, After: after})
}

// allKeys returns the sorted keys that either map has.
func allKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Compare lists what is gained and lost from one view to the next.
func Compare(before, after View) []contract.Difference {
	d := differences{}
	for _, table := range allKeys(before.Steps, after.Steps) {
		d.writers(table, before.Steps[table], after.Steps[table])
	}
	for _, table := range allKeys(before.Reads, after.Reads) {
		d.readers(table, before, after)
	}
	for _, table := range allKeys(before.Tables, after.Tables) {
		d.columns(before.Tables[table], after.Tables[table])
	}
	for _, action := range allKeys(before.Actions, after.Actions) {
		d.permissions(action, before.Actions[action], after.Actions[action])
	}
	for _, table := range allKeys(before.Purposes, after.Purposes) {
		d.purposes(table, before.Purposes[table], after.Purposes[table])
	}
	for _, subject := range allKeys(before.Budgets, after.Budgets) {
		d.budget(subject, before.Budgets, after.Budgets)
	}
	d.followingTags(before.FollowingTags, after.FollowingTags)
	return d
}

// purposes compares what clearances open a table for. It is a gain if they open it for anything new.
func (d *differences) purposes(table string, before, after []string) {
	isNew := func(purpose string) bool { return !access.HasPurpose(before, purpose) }
	isGain := len(after) == 0 || len(before) > 0 && slices.ContainsFunc(after, isNew)
	spell := func(purposes []string) string {
		return "for " + cmp.Or(strings.Join(slices.Sorted(slices.Values(purposes)), ", "), "any purpose")
	}
	d.add("reader", isGain, "a clearance for "+table, spell(before), spell(after))
}

// followingTags compares which tags follow lineage. One that stops doing so is a gain, since rules then miss copies.
func (d *differences) followingTags(before, after []string) {
	const follows, stays = "follows lineage", "stays where it is put"
	for _, tag := range before {
		if !slices.Contains(after, tag) {
			d.add("column", true, "the tag "+tag, follows, stays)
		}
	}
	for _, tag := range after {
		if !slices.Contains(before, tag) {
			d.add("column", false, "the tag "+tag, stays, follows)
		}
	}
}

// writers compares the steps that write a table, pairing them by name. If each side has only one, those two are
// compared whatever their names, so that a renamed step does not show as removed and added.
func (d *differences) writers(table string, before, after []Step) {
	if len(before) == 1 && len(after) == 1 {
		d.step(table, before[0], after[0])
		return
	}
	old, fresh := byName(before), byName(after)
	for _, name := range allKeys(old, fresh) {
		d.step(table, old[name], fresh[name])
	}
}

func byName(steps []Step) map[string]Step {
	found := map[string]Step{}
	for _, s := range steps {
		found[s.Name] = s
	}
	return found
}

func (d *differences) step(table string, before, after Step) {
	name := cmp.Or(after.Name, before.Name) + " -> " + table
	d.add("step", after.Allowed, name, cmp.Or(before.Verdict, "absent"), cmp.Or(after.Verdict, "absent"))
	if before.Input.Target != nil && after.Input.Target != nil {
		d.add(
			"step",
			after.Input.Target.Area == catalog.Open,
			name,
			string(before.Input.Target.Area),
			string(after.Input.Target.Area),
		)
	}
	a, b := before.Input.Anonymize, after.Input.Anonymize
	if a != nil && b != nil {
		d.add("step", b.K < a.K, name, fmt.Sprint("k = ", a.K), fmt.Sprint("k = ", b.K))
		d.add("step", b.L < a.L, name, fmt.Sprint("l = ", a.L), fmt.Sprint("l = ", b.L))
		// No distance exceeds 1, so that is the bound of a block without a t.
		wasT, isT := cmp.Or(a.T, 1), cmp.Or(b.T, 1)
		d.add("step", isT > wasT, name, fmt.Sprint("t = ", wasT), fmt.Sprint("t = ", isT))
		was, is := cmp.Or(a.Recoding, "global"), cmp.Or(b.Recoding, "global")
		d.add("step", is == "local", name, "recoding = "+was, "recoding = "+is)
		allowsMore := b.MaxShare == 0 || a.MaxShare > 0 && b.MaxShare > a.MaxShare
		d.add("step", allowsMore, name, describeMaxShare(a), describeMaxShare(b))
		folds := smallGroups(b) == "other"
		d.add("step", folds, name, "small_groups = "+smallGroups(a), "small_groups = "+smallGroups(b))
		d.privacy(name, a.Privacy, b.Privacy)
	}
	for _, warning := range warningsFromEdit(before, after) {
		d.add("step", true, name, "no such warning", "warning: "+warning)
	}
	// A waiver must be reviewed again if its rule, column, expiry or approver has changed.
	old, fresh := waivers(before), waivers(after)
	for _, w := range allKeys(old, fresh) {
		d.add("step", fresh[w] != "", name, cmp.Or(old[w], "no such waiver"), cmp.Or(fresh[w], "no such waiver"))
	}
}

func describeMaxShare(block *policy.Anonymize) string {
	if block.MaxShare == 0 {
		return "no max_share"
	}
	return fmt.Sprint("max_share = ", block.MaxShare)
}

// smallGroups returns what a block does with groups of fewer than k subjects: "withhold" or "other".
func smallGroups(block *policy.Anonymize) string {
	if block.Aggregate != nil {
		return block.Aggregate.SmallGroups
	}
	return cmp.Or(block.SmallGroups, "withhold")
}

// warningsFromEdit returns the warnings that an allowed step has got because it does something else than before.
// One that comes only of a new rule, or of a removed waiver, lets no more data out.
func warningsFromEdit(before, after Step) []string {
	withoutWaivers := func(input policy.Input) policy.Input {
		input.Waivers = nil
		input.Today = ""
		return input
	}
	if !after.Allowed || reflect.DeepEqual(withoutWaivers(before.Input), withoutWaivers(after.Input)) {
		return nil
	}
	isOld := func(warning string) bool { return slices.Contains(before.Warnings, warning) }
	return slices.DeleteFunc(slices.Clone(after.Warnings), isOld)
}

func waivers(s Step) map[string]string {
	found := map[string]string{}
	for _, w := range s.Input.Waivers {
		columns := w.Columns
		if len(columns) == 0 {
			columns = []string{"the step"}
		}
		for _, column := range columns {
			found[w.Rule+" "+column] = fmt.Sprintf(
				"%s waived for %s until %s, by %s",
				w.Rule,
				column,
				w.Expires,
				w.ApprovedBy,
			)
		}
	}
	return found
}

func (d *differences) permissions(action string, before, after []string) {
	for _, who := range after {
		if !slices.Contains(before, who) {
			d.add("permission", true, who+": "+action, "may not do it", "may do it")
		}
	}
	for _, who := range before {
		if !slices.Contains(after, who) {
			d.add("permission", false, who+": "+action, "may do it", "may not do it")
		}
	}
}

func (d *differences) columns(before, after catalog.Dataset) {
	labels := func(t catalog.Dataset) map[string]catalog.Column {
		byName := map[string]catalog.Column{}
		for _, c := range t.Columns {
			byName[strings.ToLower(c.Name)] = c
		}
		return byName
	}
	words := func(c catalog.Column) string { return cmp.Or(strings.Trim(fmt.Sprint(c.Classes), "[]"), "absent") }
	old, fresh := labels(before), labels(after)
	for _, name := range allKeys(old, fresh) {
		a, b := old[name], fresh[name]
		lifted := slices.ContainsFunc(
			a.Classes,
			func(class catalog.Class) bool { return class != catalog.Public && !b.Has(class) },
		)
		gain := a.Name == "" || b.Name != "" && lifted
		id := catalog.ColumnID(cmp.Or(after.Name, before.Name), cmp.Or(b.Name, a.Name))
		d.add("column", gain, id, words(a), words(b))
	}
}
