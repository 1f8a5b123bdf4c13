package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

// steps returns the steps that one entry stands for: one for each table that it writes.
func (b *builder) steps(n *node, pipeline string) (steps []*Step) {
	if vault := n.get("vault"); vault != nil {
		if n.get("sink") != nil {
			b.add(n.at, "a vault writes tables; deliver one of them in a step of its own")
		}
		steps = b.vault(n, pipeline)
		for _, step := range steps {
			b.chooseEngine(step, n.get("engine"))
		}
		return steps
	}
	outputs := n.get("outputs").list()
	command := b.command(n)
	if outputs == nil {
		outputs = []*node{n}
	} else if n.get("to") != nil {
		b.add(n.at, "the step has both to and outputs; move that table into the outputs")
	}
	for _, output := range outputs {
		step := b.step(n, output, pipeline)
		step.Command = command
		if command != nil {
			b.addOutput(command, step, output)
		}
		b.checkInput(n, step)
		b.checkSink(n, step)
		b.chooseEngine(step, n.get("engine"))
		steps = append(steps, step)
		if slices.ContainsFunc(step.Expectations, func(e Expectation) bool { return e.Action == "quarantine" }) {
			steps = append(steps, b.quarantine(step))
		}
		if step.Streamed && step.From != "" {
			steps = append(steps, b.deadLetters(step))
		}
		if step.HoldFor > 0 {
			steps = append(steps, b.held(step))
		}
	}
	for _, step := range steps {
		if len(steps) > 1 {
			step.Group = pipeline + "/" + steps[0].Name
		}
	}
	return steps
}

func (b *builder) checkInput(n *node, step *Step) {
	switch {
	case step.Command != nil && step.From+step.SQL != "":
		b.add(step.At, "a step with a command takes no from or sql; list its tables under `inputs`")
	case step.Command != nil:
	case n.get("inputs") != nil:
		b.add(step.At, "only a command has inputs; name the tables in the step's sql")
	case step.From == "" && step.SQL == "":
		b.add(step.At, "the step has no input; add `from: SOURCE` or `sql: SELECT ...`")
	case step.From != "" && step.SQL != "":
		b.add(step.At, "the step has both from and sql; load the source in one step and query its table in another")
	case step.From != "":
		b.checkSource(n.get("from"))
		b.checkCursor(step)
	}
	b.checkMerge(step)
	needsTable := step.SQL == "" || step.Anonymize != nil || len(step.Expectations)+len(step.Waivers) > 0
	if step.Mode == "view" && needsTable {
		b.add(
			step.At,
			"a view is only its sql; for a source, a command, anonymize, expectations or waivers, write a table",
		)
	}
}

const quarantineSuffix = "_quarantine"

// Main returns the step's table. For a step that writes a quarantine, dead letters or held rows, it returns the table
// that those rows were meant for.
func (s *Step) Main() string {
	if s.WritesHeldRows {
		return strings.TrimSuffix(s.To, heldSuffix)
	}
	if s.DeadLetters {
		return strings.TrimSuffix(s.To, deadLetterSuffix)
	}
	if s.Quarantine {
		return strings.TrimSuffix(s.To, quarantineSuffix)
	}
	return s.To
}

// SideTableNames returns the names that a table's quarantine, dead letters and held rows would have.
func SideTableNames(table string) []string {
	return []string{table + quarantineSuffix, table + deadLetterSuffix, table + heldSuffix}
}

// SideTables maps each table of quarantined rows, dead letters or held rows to the one that its rows were meant for.
func (p *Project) SideTables() map[string]string {
	meantFor := map[string]string{}
	for _, s := range p.Steps() {
		if s.Main() != s.To {
			meantFor[s.To] = s.Main()
		}
	}
	return meantFor
}

// quarantine returns the step that writes the rows which fail a step's expectations. Unless it is configured itself,
// its table gets the settings of that step's table.
func (b *builder) quarantine(of *Step) *Step {
	q := *of
	q.To = of.To + quarantineSuffix
	q.Name = of.Name + " (quarantine)"
	q.Quarantine = true
	q.Guarded = true
	q.Anonymize = nil
	q.Merge = Merge{}
	q.HoldFor = 0
	if of.IsAdditive() {
		q.Mode = "append"
		q.OfMerge = of.Mode == "merge"
	}
	if _, own := b.project.Tables[q.To]; !own {
		settings := b.project.Tables[of.To]
		b.project.Tables[q.To] = Table{
			Readers:   settings.Readers,
			OnErase:   settings.OnErase,
			Retention: settings.Retention,
			History:   settings.History,
		}
	}
	return &q
}

// step builds the step for one output n of an entry. For an entry without `outputs`, n is the entry itself. An output
// inherits the settings that it lacks from the entry.
func (b *builder) step(entry, n *node, pipeline string) *Step {
	setting := func(key string) *node { return cmp.Or(n.get(key), entry.get(key)) }
	step := &Step{
		Pipeline:   pipeline,
		At:         n.at,
		Submitted:  b.submitted,
		From:       entry.get("from").text(),
		Mode:       valueOr(setting("mode"), "overwrite"),
		Retries:    int(entry.get("retries").number()),
		RetryDelay: b.span(entry.get("retry_delay")),
	}
	b.setSQL(step, entry, n)
	step.To, step.Sink = b.target(n)
	step.Spelling = cmp.Or(n.get("to").text(), n.get("sink").text())
	step.Description = setting("description").text()
	step.Area = catalog.Area(valueOr(setting("area"), string(b.project.DefaultArea(step.To))))
	b.merge(step, setting)
	step.Name = cmp.Or(n.get("name").text(), step.To)
	b.check(n.at, checkLabel("step", n.get("name").text()))
	if n != entry {
		if name := entry.get("name").text(); name != "" && n.get("name") == nil {
			step.Name = name + " to " + step.To
		}
	}
	for i, e := range setting("expectations").list() {
		name := cmp.Or(e.get("name").text(), fmt.Sprint("expectation ", i+1))
		b.check(e.at, checkLabel("expectation", name))
		expectation := Expectation{Name: name, Check: e.get("check").text(), Action: valueOr(e.get("action"), "fail")}
		step.Expectations = append(step.Expectations, expectation)
	}
	for _, table := range entry.get("feedback").list() {
		step.Feedback = append(step.Feedback, b.tableName(table.text(), table.at))
	}
	block, ok := n.field("anonymize")
	if !ok {
		block, ok = entry.field("anonymize")
	}
	if ok {
		step.Anonymize = b.anonymize(block, step.To)
		if step.Area == catalog.Open && b.project.Tables[step.To].Retention.Column != "" {
			b.add(
				block.at,
				"a retention by column would shrink the groups of %s; "+
					"filter in the step's SQL, or give the retention no column",
				step.To,
			)
		}
	}
	for _, w := range setting("waivers").list() {
		step.Waivers = append(step.Waivers, b.waiver(w))
	}
	b.streaming(step, setting)
	b.checkCloseness(step)
	return step
}

func (b *builder) checkSource(from *node) {
	name := from.text()
	if b.project.Sources[name] != nil {
		return
	}
	if _, err := b.project.TableName(name); err == nil {
		b.add(from.at, "from takes a source, not a table; write `sql: select * from %s`", strings.ToLower(name))
		return
	}
	// Searching for a near name is the slow part, and only the first problems are shown.
	hint := ""
	if len(b.found) < 10*maxShown {
		hint = suggest.Hint(name, slices.Collect(maps.Keys(b.project.Sources)))
	}
	b.add(from.at, "unknown source %q%s", name, cmp.Or(hint, "; declare it under sources"))
}

func (b *builder) waiver(n *node) catalog.Waiver {
	w := catalog.Waiver{
		Rule: n.get("rule").text(), Columns: n.get("columns").texts(), Reason: n.get("reason").text(),
		ApprovedBy: n.get("approved_by").text(), Expires: n.get("expires").text(),
	}
	if _, err := time.Parse(time.DateOnly, w.Expires); err != nil {
		b.add(n.get("expires").at, "%q is not a day; write the waiver's last one as in 2030-12-31", w.Expires)
	}
	return w
}
