package definition

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

func (b *builder) addPipeline(f field) {
	b.check(f.at, checkLabel("pipeline", f.key))
	pipeline := &Pipeline{Name: f.key}
	names := declarations{}
	for _, n := range f.value.get("steps").list() {
		if n.flawed {
			continue
		}
		step := b.step(n, f.key)
		if first, taken := b.writers[step.To]; taken && step.To != "" {
			b.add(step.At, "%s is already written by the step at %s; give each step its own table, or combine them with UNION ALL", step.To, first)
			continue
		}
		b.writers[step.To] = step.At
		if step.Name != "" {
			names.add(&b.problems, "step", step.Name, step.At)
		}
		pipeline.Steps = append(pipeline.Steps, step)
	}
	b.project.Pipelines = append(b.project.Pipelines, pipeline)
}

func (b *builder) step(n *node, pipeline string) *Step {
	step := &Step{
		Pipeline: pipeline,
		From:     n.get("from").text(),
		SQL:      n.get("sql").text(),
		To:       b.tableName(n.get("to").text(), n.get("to").at),
		Area:     catalog.Area(valueOr(n.get("area"), string(catalog.Open))),
		Mode:     valueOr(n.get("mode"), "overwrite"),
		At:       n.at,
	}
	step.Name = cmp.Or(n.get("name").text(), step.To)
	b.check(n.at, checkLabel("step", n.get("name").text()))
	switch {
	case step.From == "" && step.SQL == "":
		b.add(n.at, "the step has no input; add `from: SOURCE` or `sql: SELECT ...`")
	case step.From != "" && step.SQL != "":
		b.add(n.at, "the step has both from and sql; load the source in one step and query its table in another")
	case step.From != "":
		b.checkSource(n.get("from"))
	}
	for _, table := range n.get("feedback").list() {
		step.Feedback = append(step.Feedback, b.tableName(table.text(), table.at))
	}
	if block, ok := n.field("anonymize"); ok {
		step.Anonymize = b.anonymize(block, step.To)
		if step.Area == catalog.Open && b.project.Tables[step.To].Retention.Column != "" {
			b.add(block.at, "a retention by column would shrink the groups of %s; filter in the step's SQL, or give the retention no column", step.To)
		}
	}
	for _, w := range n.get("waivers").list() {
		step.Waivers = append(step.Waivers, b.waiver(w))
	}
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
