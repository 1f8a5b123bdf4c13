package sqlite

import "strings"

// mostCandidates is how many nodes may have a word before reading all nodes in order, up to the limit, is the better bet.
const mostCandidates = 4096

// withWords returns the FROM clause, and the start of the WHERE clause, of the nodes n that have all the words.
// Only the rarest word is looked up, so that a common one beside it costs nothing.
func (q *session) withWords(words []string) (clause string, args []any, err error) {
	clause = "nodes n WHERE"
	if args, err = q.rarest(words); args != nil {
		clause = "(SELECT DISTINCT ref FROM word_index WHERE word >= ? AND word < ?) w CROSS JOIN nodes n ON n.ref = w.ref WHERE"
	}
	for _, word := range words {
		clause += " instr(' ' || n.words || ' ', ?) AND"
		args = append(args, strings.TrimSuffix(" "+word+" ", "* "))
	}
	return clause, args, err
}

// rarest returns the bounds in the index of a word that few nodes have, or nil if there is none.
func (q *session) rarest(words []string) ([]any, error) {
	for most := 64; most <= mostCandidates; most *= 8 {
		for _, word := range words {
			low, high := word, word+"\x01"
			if stem, isPrefix := strings.CutSuffix(word, "*"); isPrefix {
				low, high = stem, stem+"\xff"
			}
			var count int
			err := q.row(
				"SELECT count(*) FROM (SELECT 1 FROM word_index WHERE word >= ? AND word < ? LIMIT ?)",
				[]any{low, high, most},
				&count,
			)
			if err != nil || count < most {
				return []any{low, high}, err
			}
		}
	}
	return nil, nil
}
