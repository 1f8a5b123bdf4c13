package engine

// maxMemoBytes bounds each of a planner's memos.
const maxMemoBytes = 4 << 20

// memo has DuckDB's answers to questions that always get the same one. A step's SQL is looked at several times, and
// a stream's again for each micro-batch. The zero value is empty.
type memo[T any] struct {
	answers map[string]T
	bytes   int
}

// get returns the answer to a question. If that is new, it calls ask, which also says about how large the answer is.
// The answer is shared, and must not be changed.
func (m *memo[T]) get(question string, ask func() (answer T, bytes int, err error)) (T, error) {
	if known, isKnown := m.answers[question]; isKnown {
		return known, nil
	}
	answer, bytes, err := ask()
	if err != nil {
		return answer, err
	}
	if m.answers == nil || m.bytes > maxMemoBytes {
		*m = memo[T]{answers: map[string]T{}}
	}
	m.answers[question] = answer
	m.bytes += len(question) + bytes
	return answer, nil
}
