package sqlite

import "strings"

// maxCandidates limits the use of the word index. If every word occurs in that many nodes, it is cheaper to read all
// nodes in order, up to the range's limit.
const maxCandidates = 4096

// withWords returns the FROM clause, and the start of the WHERE clause, of the nodes n that have all the words.
// Only the rarest word is looked up, so that a common one beside it costs nothing.
func (q *session) withWords(words []string) (clause string, args []any, err error) {
	clause = "nodes n WHERE"
	args, err = q.rarest(words)
	if args != nil {
		clause = "(SELECT DISTINCT ref FROM word_index WHERE word >= ? AND word < ?) w " +
			"CROSS JOIN nodes n ON n.ref = w.ref WHERE"
	}
	for _, word := range words {
		clause += " instr(' ' || n.words || ' ', ?) AND"
		args = append(args, strings.TrimSuffix(" "+word+" ", "* "))
	}
	return clause, args, err
}

// rarest returns the bounds in the index of a word that few nodes have, or nil if there is none.
func (q *session) rarest(words []string) ([]any, error) {
	for most := 64; most <= maxCandidates; most *= 8 {
		for _, word := range words {
			low, high := word, word+"\x01"
			if stem, isPrefix := strings.CutSuffix(word, "*"); isPrefix {
				low, high = stem, stem+"\xff"
			}
			var count int
			err := q.row("SELECT count(*) FROM (SELECT 1 FROM word_index WHERE word >= ? AND word < ? LIMIT ?)",
				[]any{low, high, most}, &count)
			if err != nil || count < most {
				return []any{low, high}, err
			}
		}
	}
	return nil, nil
}
