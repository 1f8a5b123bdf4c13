package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// View is what one revision allows.
type View struct {
	// Steps is by table. Tables holds those that the steps would write, and those that are there.
	Steps  map[string]Step
	Tables map[string]catalog.Dataset
	// Reads holds, for each table, who may read it, and Actions, for each action, who may take it.
	Reads, Actions map[string][]string
}

// Step is a step as the gate judges it before it runs.
type Step struct {
	Name    string
	Allowed bool
	// Verdict words that, with the rules that deny it.
	Verdict string
	Input   policy.Input
}

type differences []contract.Difference

func (d *differences) add(kind string, gain bool, object, before, after string) {
	if before != after {
		*d = append(
			*d,
			contract.Difference{
				Kind:   kind,
				Effect: map[bool]string{true: "gain", false: "loss"}[gain],
				Object: object,
				Before: before,
				After:  after,
			},
		)
	}
}

func both[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Compare lists what is gained and lost from one view to the next.
func Compare(before, after View) []contract.Difference {
	d := differences{}
	for _, table := range both(before.Steps, after.Steps) {
		d.step(table, before.Steps[table], after.Steps[table])
	}
	for _, table := range both(before.Reads, after.Reads) {
		d.people("reader", table, before.Reads[table], after.Reads[table], "read")
	}
	for _, table := range both(before.Tables, after.Tables) {
		d.columns(before.Tables[table], after.Tables[table])
	}
	for _, action := range both(before.Actions, after.Actions) {
		d.people("permission", action, before.Actions[action], after.Actions[action], "do it")
	}
	return d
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
	if a, b := before.Input.Anonymize, after.Input.Anonymize; a != nil && b != nil {
		d.add("step", b.K < a.K, name, fmt.Sprint("k = ", a.K), fmt.Sprint("k = ", b.K))
		d.add("step", b.L < a.L, name, fmt.Sprint("l = ", a.L), fmt.Sprint("l = ", b.L))
	}
	// A waiver that is changed in any way needs a new look.
	old, fresh := waivers(before), waivers(after)
	for _, w := range both(old, fresh) {
		d.add("step", fresh[w] != "", name, cmp.Or(old[w], "no such waiver"), cmp.Or(fresh[w], "no such waiver"))
	}
}

func waivers(s Step) map[string]string {
	found := map[string]string{}
	for _, w := range s.Input.Waivers {
		for _, column := range w.Columns {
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

func (d *differences) people(kind, object string, before, after []string, verb string) {
	for _, gain := range []bool{true, false} {
		only := slices.DeleteFunc(slices.Clone(after), func(who string) bool { return slices.Contains(before, who) })
		was, is := "may not ", "may "
		if !gain {
			only, was, is = slices.DeleteFunc(
				slices.Clone(before),
				func(who string) bool { return slices.Contains(after, who) },
			), is, was
		}
		for _, who := range only {
			d.add(kind, gain, who+": "+object, was+verb, is+verb)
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
	for _, name := range both(old, fresh) {
		a, b := old[name], fresh[name]
		lifted := slices.ContainsFunc(
			a.Classes,
			func(class catalog.Class) bool { return class != catalog.Public && !b.Has(class) },
		)
		d.add(
			"column",
			a.Name == "" || b.Name != "" && lifted,
			catalog.ColumnID(cmp.Or(after.Name, before.Name), cmp.Or(b.Name, a.Name)),
			words(a),
			words(b),
		)
	}
}
