package onboard

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
)

// longestName leaves room for a number within the 120 bytes that a table's name may have.
const longestName = 110

// nameSet hands out names that differ in more than case.
type nameSet map[string]bool

// take returns the name or, if that is taken, the name with the first free number.
func (taken nameSet) take(name string) string {
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	taken[strings.ToLower(free)] = true
	return free
}

// lakeColumnNames renames only what a source cannot declare: a name that differs from another in case alone, and *.
func lakeColumnNames(columns []database.Column) []string {
	taken := nameSet{"*": true}
	names := make([]string, len(columns))
	for i, c := range columns {
		if !taken[strings.ToLower(c.Name)] {
			names[i] = taken.take(c.Name)
		}
	}
	for i, c := range columns {
		if names[i] == "" {
			names[i] = taken.take(c.Name)
		}
	}
	return names
}

var (
	notInName   = regexp.MustCompile(`[^\pL\pM0-9_]+`)
	startOfName = regexp.MustCompile(`^[\pL_]`)
)

// lakeName makes a name for a source and a table of any text.
func lakeName(text string) string {
	words := strings.Fields(notInName.ReplaceAllString(strings.ToLower(text), " "))
	name := cmp.Or(strings.Join(words, "_"), "table")
	if !startOfName.MatchString(name) {
		name = "_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), longestName)], "")
}

// nameTables gives a table its own name where it can. Where schemas share a name, those outside the home schema get
// their schema's name in front.
func (s *schema) nameTables() {
	schemas := map[string]map[string]bool{}
	for _, t := range s.tables {
		name := lakeName(t.Name)
		if schemas[name] == nil {
			schemas[name] = map[string]bool{}
		}
		schemas[name][t.Schema] = true
	}
	taken := nameSet{}
	for _, t := range s.tables {
		t.name = lakeName(t.Name)
		if len(schemas[t.name]) > 1 && t.Schema != s.home {
			t.name = lakeName(t.Schema + " " + t.Name)
		}
	}
	// The tables whose names need no change choose first.
	var renamed []*table
	for _, t := range s.tables {
		if t.name == t.Name {
			taken.take(t.name)
		} else {
			renamed = append(renamed, t)
		}
	}
	for _, t := range renamed {
		t.name = taken.take(t.name)
	}
}

// decorations are words in a table's name that do not say what its rows are.
var decorations = wordSet("t tb tbl table dim master data list")

// nouns returns the words of a table's name without decorations, the last in the singular.
func nouns(name string) []string {
	var words []string
	for _, word := range detect.Words(name) {
		if !decorations[word] {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return []string{""}
	}
	words[len(words)-1] = singular(words[len(words)-1])
	return words
}

// noun returns what each of a table's rows is, going by its name: user for auth_users.
func (t *table) noun() string {
	words := nouns(t.Name)
	return words[len(words)-1]
}

// copyWords are words in a table's name that say that it was made from another.
var copyWords = wordSet("dim stg stage staging int snap snapshot snapshots scd hist history backup bak bkp copy " +
	"old new archive archived tmp temp v")

func isCopyWord(word string) bool {
	word = strings.TrimRight(word, "0123456789")
	return word == "" || copyWords[word]
}

func (t *table) isNamedAsCopy() bool { return slices.ContainsFunc(detect.Words(t.Name), isCopyWord) }

// baseNoun is the noun of the table that this one seems to be made from: user for users_backup_2024.
func (t *table) baseNoun() string {
	words := nouns(strings.Join(slices.DeleteFunc(detect.Words(t.Name), isCopyWord), "_"))
	return cmp.Or(words[len(words)-1], t.noun())
}

var plurals = []struct{ plural, singular string }{
	{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"ss", "ss"}, {"us", "us"}, {"s", ""},
}

func singular(word string) string {
	for _, ending := range plurals {
		if stem, ok := strings.CutSuffix(word, ending.plural); ok {
			return stem + ending.singular
		}
	}
	return word
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
