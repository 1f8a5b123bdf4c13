package onboard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
)

// samplePairs reads the rows that two tables have for the same keys.
type samplePairs func(ctx context.Context, left, right database.Side) ([]database.Pair, error)

// agreement counts the keys for which two tables have the same person, and those for which they have different
// people. It is all that is kept of a comparison.
type agreement struct{ same, different int }

func (a agreement) String() string {
	switch {
	case a.different > 0:
		return fmt.Sprintf("their identifying values differ for %d of %d keys", a.different, a.same+a.different)
	case a.same > 0:
		return "they share too few people to tell"
	}
	return "no identifying values could be compared"
}

// identifyingColumns returns the positions of the columns that tell one person from another, apart from a key.
func (t *table) identifyingColumns(key []string) (positions []int) {
	for i, c := range t.columns {
		_, isKey := propose.KeyStem(c.Name)
		isOtherKey := c.Subject != "" || isKey && c.Holds == ""
		if c.Class == catalog.Identifier && !isOtherKey && !slices.Contains(key, c.Name) {
			positions = append(positions, i)
		}
	}
	return positions
}

// side returns what to read of a table for a comparison, and what each of those columns holds.
func (t *table) side(key []string) (side database.Side, holds []string) {
	side.Relation = t.original
	for _, name := range key {
		side.Key = append(side.Key, t.original.Columns[t.position(name)])
	}
	for _, i := range t.identifyingColumns(key) {
		side.Values = append(side.Values, t.original.Columns[i])
		holds = append(holds, cmp.Or(t.columns[i].Holds, propose.PersonsName))
	}
	return side, holds
}

// compare has the server pair a table's rows with those of a table of people, and counts where they agree.
func (read samplePairs) compare(ctx context.Context, t *table, key []string, people *table) (agreement, error) {
	if !people.loaded {
		return agreement{}, nil
	}
	left, leftHolds := t.side(key)
	right, rightHolds := people.side(people.key)
	if len(left.Values) == 0 || len(right.Values) == 0 {
		return agreement{}, nil
	}
	pairs, err := read(ctx, left, right)
	return countAgreement(pairs, leftHolds, rightHolds), err
}

// countAgreement takes a key for one person if any value agrees in any of its rows, since a snapshot has former
// addresses too. It takes it for two if none does, though both tables have values of one sort, such as names.
func countAgreement(pairs []database.Pair, leftHolds, rightHolds []string) agreement {
	isFiller := fillersIn(pairs)
	isSame := map[string]bool{}
	for _, pair := range pairs {
		left, right := identityOf(pair.Left, leftHolds, isFiller), identityOf(pair.Right, rightHolds, isFiller)
		agrees := left.hasValueOf(right) || right.hasValueOf(left)
		if agrees || left.hasSortOf(right) || right.hasSortOf(left) {
			isSame[pair.Key] = isSame[pair.Key] || agrees
		}
	}
	var a agreement
	for _, same := range isSame {
		if same {
			a.same++
		} else {
			a.different++
		}
	}
	return a
}

// fillersIn returns the values, such as "unknown", that too many people have for them to tell anybody apart.
func fillersIn(pairs []database.Pair) map[string]bool {
	keys := map[string]bool{}
	keysByValue := map[string]map[string]bool{}
	for _, pair := range pairs {
		keys[pair.Key] = true
		for _, value := range slices.Concat(pair.Left, pair.Right) {
			if keysByValue[value] == nil {
				keysByValue[value] = map[string]bool{}
			}
			keysByValue[value][pair.Key] = true
		}
	}
	isFiller := map[string]bool{}
	for value, having := range keysByValue {
		isFiller[value] = len(having) > max(1, len(keys)/10)
	}
	return isFiller
}

// identity has the identifying values of a row.
type identity []identifyingValue

type identifyingValue struct {
	words []string
	// holds is the sort of value, such as a name.
	holds string
	// A filler proves nothing by itself, but a common first name still makes up a full name.
	isFiller bool
}

func identityOf(cells, holds []string, isFiller map[string]bool) (id identity) {
	for i, cell := range cells {
		words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
		if len(words) > 0 {
			id = append(id, identifyingValue{words: words, holds: holds[i], isFiller: isFiller[cell]})
		}
	}
	return id
}

// hasValueOf reports whether all words of one of the other's values are here, as a full name's are in its two parts.
func (id identity) hasValueOf(other identity) bool {
	var own []string
	for _, value := range id {
		own = append(own, value.words...)
	}
	isMissing := func(word string) bool { return !slices.Contains(own, word) }
	return slices.ContainsFunc(other, func(value identifyingValue) bool {
		return !value.isFiller && !slices.ContainsFunc(value.words, isMissing)
	})
}

// hasSortOf reports whether there is a value here with which one of the other's should have agreed.
func (id identity) hasSortOf(other identity) bool {
	return slices.ContainsFunc(other, func(value identifyingValue) bool {
		isSameSort := func(own identifyingValue) bool { return own.holds == value.holds }
		return !value.isFiller && slices.ContainsFunc(id, isSameSort)
	})
}
