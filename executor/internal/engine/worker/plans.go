package worker

import (
	"reflect"
	"slices"
)

const (
	maxPlans = 200
	// maxPlannedBytes leaves out long statements, such as lists of values, which seldom come twice.
	maxPlannedBytes = 16 << 10
)

// plans remembers the answers to the latest requests that only look at a statement, since dashboards ask the same again
// and again. Such an answer depends on nothing but its request, which has the tables' columns and labels.
type plans []plan

type plan struct {
	request request
	answer  answer
}

func (p plans) find(r request) (answer, bool) {
	for _, known := range p {
		hasSameText := known.request.SQL == r.SQL && known.request.Binding.SQL == r.Binding.SQL
		if hasSameText && reflect.DeepEqual(known.request, r) {
			return known.answer, true
		}
	}
	return answer{}, false
}

func (p *plans) remember(r request, a answer) {
	if len(r.SQL)+len(r.Binding.SQL) > maxPlannedBytes {
		return
	}
	if len(*p) == maxPlans {
		*p = slices.Delete(*p, 0, 1)
	}
	*p = append(*p, plan{request: r, answer: a})
}
