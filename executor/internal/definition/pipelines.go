package definition

import (
	"cmp"
	"slices"
)

func (b *builder) addPipeline(f field) {
	b.check(f.at, checkLabel("pipeline", f.key))
	pipeline := &Pipeline{Name: f.key, Include: f.value.get("include").textsOrOne()}
	b.included = append(b.included, f.value.get("include").oneOrMany()...)
	names := declarations{}
	for _, n := range b.expandTemplates(f.value.get("steps").list(), nil) {
		for _, step := range b.steps(n, f.key) {
			if !b.addWriter(step) {
				continue
			}
			if step.Name != "" {
				names.add(&b.problems, "step", step.Name, step.At)
			}
			pipeline.Steps = append(pipeline.Steps, step)
		}
	}
	b.project.Pipelines = append(b.project.Pipelines, pipeline)
}

func (b *builder) checkIncluded() {
	var names []string
	for _, pipeline := range b.project.Pipelines {
		names = append(names, pipeline.Name)
	}
	for _, n := range b.included {
		if !slices.Contains(names, n.text()) {
			b.add(n.at, "unknown pipeline %q%s", n.text(), suggestChoice(n.text(), names))
		}
	}
}

// WithIncluded returns the name of a pipeline, followed by those of all pipelines that it includes, directly or not.
func (p *Project) WithIncluded(name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		if pipeline := p.Pipeline(names[i]); pipeline != nil {
			isListed := func(other string) bool { return slices.Contains(names, other) }
			names = append(names, slices.DeleteFunc(slices.Clone(pipeline.Include), isListed)...)
		}
	}
	return names
}

// IsAdditive reports whether the step appends or merges, and does not overwrite.
func (s *Step) IsAdditive() bool { return s.Mode == "append" || s.Mode == "merge" }

// addWriter records a step as a writer of its table, and reports whether that is allowed. Several steps may write one
// table only if each adds to it.
func (b *builder) addWriter(step *Step) bool {
	first := b.writers[step.To]
	switch {
	case first == nil || step.To == "":
		b.writers[step.To] = step
		return true
	case !first.IsAdditive() || !step.IsAdditive() || first.Submitted != step.Submitted ||
		first.Group != "" && first.Group == step.Group:
		b.add(
			step.At,
			"%s is already written by the step at %s; give both `mode: append` or `merge` as steps of their own, "+
				"or combine them with UNION ALL",
			step.To,
			first.At,
		)
	case first.Area != step.Area:
		b.add(step.At, "the step at %s writes %s in its %s area; give both the same", first.At, step.To, first.Area)
	default:
		first.Shared, step.Shared = true, true
		if step.Name == step.To {
			step.Name += " from " + cmp.Or(step.From, step.At.String())
		}
		return true
	}
	return false
}

// checkShared refuses a table whose sources disagree on what an erasure does.
func (b *builder) checkShared() {
	for _, step := range b.project.Steps() {
		if first := b.writers[step.To]; step.Shared &&
			b.project.OnErase(step.To, step.From) != b.project.OnErase(step.To, first.From) {
			b.add(
				step.At,
				"the steps that write %s differ in their sources' on_erase; set it for the table, under `tables`",
				step.To,
			)
		}
	}
}
