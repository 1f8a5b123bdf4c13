package lineage_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of TestSoundness")
	rounds = flag.Int("rounds", 3, "how many queries TestSoundness makes from each template")
)

// TestSoundness runs generated queries again with other values in the columns that lineage does not name.
func TestSoundness(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	l := newLake(t)
	for _, name := range generatedTables {
		fill(t, l, g, name)
	}
	// The optimizer looks at the data, and could break ties another way.
	l.exec(t, "PRAGMA disable_optimizer")
	queries, withRows := *rounds*len(relationTemplates), 0
	for i := range queries {
		query := g.query(relationTemplates[i%len(relationTemplates)], i/len(relationTemplates)%2)
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if checkSoundness(t, l, query) > 0 {
				withRows++
			}
		})
	}
	if flag.Lookup("test.run").Value.String() == "" && withRows < queries*3/4 {
		t.Errorf("only %d of %d queries gave rows, which shows too little", withRows, queries)
	}
}

func checkSoundness(t *testing.T, l *lake, query string) (rows int) {
	analysis, err := l.trace(t, query)
	if err != nil {
		t.Fatalf("%s\n%v", query, err)
	}
	want := l.rows(t, query)
	check := func(kept map[string]bool, outputs ...int) {
		if !slices.Equal(bag(l.rows(t, changedBut(kept, query)), outputs), bag(want, outputs)) {
			t.Fatalf("%s\nthe columns %v depend on more than %v", query, outputs, slices.Sorted(maps.Keys(kept)))
		}
	}
	all := map[string]bool{}
	for i := range 3 {
		check(named(analysis, i), i)
		maps.Copy(all, named(analysis, i))
	}
	check(all, 0, 1, 2)
	return len(want)
}

// fill gives each column small values, so that joins match, and a twin with other values.
func fill(t *testing.T, l *lake, g *generator, name string) {
	table := catalog.Relation{Name: name}
	for _, c := range generatedColumns {
		table.Columns = append(table.Columns, catalog.Column{Name: c, Type: "BIGINT"},
			catalog.Column{Name: c + "_twin", Type: "BIGINT"})
	}
	l.declare(t, table)
	for range 9 {
		row := make([]string, len(table.Columns))
		for i := range row {
			row[i] = g.pick("0", "1", "1", "2", "2", "3", "4", "NULL")
		}
		l.exec(t, fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, strings.Join(row, ", ")))
	}
}

// changedBut makes a query read the twin of each column that is not kept.
func changedBut(kept map[string]bool, query string) string {
	return tableRead.ReplaceAllStringFunc(query, func(read string) string {
		table := tableRead.FindStringSubmatch(read)[1]
		for _, c := range generatedColumns {
			if !kept[catalog.ColumnID(table, c)] {
				read = strings.Replace(read, c, c+"_twin", 1)
			}
		}
		return read
	})
}

// bag is some columns of a result, without the order of its rows.
func bag(rows [][]string, columns []int) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		for _, c := range columns {
			lines[i] += row[c] + " "
		}
	}
	slices.Sort(lines)
	return lines
}

// direct returns the ids of the columns that flow into an output.
func direct(a lineage.Analysis, output int) map[string]bool {
	ids := map[string]bool{}
	for _, ref := range slices.Concat(a.Outputs[output].Direct, a.Outputs[output].Counted) {
		ids[catalog.ColumnID(ref.Table, ref.Column)] = true
	}
	return ids
}

// named adds the indirect lineage to that.
func named(a lineage.Analysis, output int) map[string]bool {
	ids := direct(a, output)
	for _, use := range a.Uses {
		if use.Aspect == "" {
			ids[catalog.ColumnID(use.Table, use.Column)] = true
		}
	}
	return ids
}
