package definition

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/internal/fault"
)

// With returns a copy of the project that also has a pipeline that came over the API. The text is what
// stands under a pipeline's name in sluice.yaml, so it declares no source, and it can name no file of its own.
func (p *Project) With(name, text string) (*Project, error) {
	if !sourceName.MatchString(name) {
		return nil, fault.Invalidf("%.40q is not a valid pipeline name; use letters, digits, _ and -", name)
	}
	if p.Pipeline(name) != nil {
		return nil, fault.New(
			fault.Conflict,
			"the pipeline %s is defined in the project's files; change it there, or choose another name",
			name,
		)
	}
	extended := *p
	extended.Pipelines = slices.Clip(p.Pipelines)
	extended.Tables = maps.Clone(p.Tables)
	extended.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %q", p.Digest, name, text)))
	b := &builder{project: &extended, writers: map[string]*Step{}, submitted: true}
	files := map[string]bool{}
	for _, step := range p.Steps() {
		b.writers[step.To] = new(*step)
		for _, t := range step.techniques() {
			files[t.Hierarchy] = true
		}
	}
	if root := parse(name, []byte(text), &b.problems); root != nil && b.validateAs(root, compiled().pipeline) {
		b.addPipeline(field{name, root.at, root})
		b.checkIncluded()
		pipeline := extended.Pipeline(name)
		pipeline.Submitted = true
		for _, step := range pipeline.Steps {
			for _, t := range step.techniques() {
				if t.Hierarchy != "" && !files[t.Hierarchy] {
					b.add(
						t.At,
						"a pipeline from the API can use only the hierarchy files that the project's own steps use",
					)
				}
			}
		}
	}
	if err := b.err(); err != nil {
		return nil, err
	}
	return &extended, nil
}

func (s *Step) techniques() []Technique {
	if s.Anonymize == nil {
		return nil
	}
	return s.Anonymize.Columns
}
