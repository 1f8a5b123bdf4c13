package lattice

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/internal/publicdata"
)

func readAdult(tb testing.TB, name string) [][]string {
	tb.Helper()
	file, err := os.Open(filepath.Join(publicdata.Dir(tb, "adult"), name+".csv"))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // it is only read
	reader := csv.NewReader(file)
	reader.Comma = ';'
	lines, err := reader.ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	return lines
}

func adult(tb testing.TB) *Problem {
	tb.Helper()
	table := readAdult(tb, "adult")
	header, rows := table[0], table[1:]
	p := &Problem{K: 5, MaxWithheld: int64(0.04 * float64(len(rows)))}
	for i := range rows {
		p.Subjects, p.Rows = append(p.Subjects, int32(i)), append(p.Rows, 1)
	}
	for i, name := range header {
		lines := readAdult(tb, "adult_hierarchy_"+name)
		find := func(level int, label string) int32 {
			return int32(slices.IndexFunc(lines, func(line []string) bool { return line[level] == label }))
		}
		var c Column
		for _, row := range rows {
			c.Values = append(c.Values, find(0, row[i]))
		}
		for level := range lines[0] {
			var general []int32
			for _, line := range lines {
				general = append(general, find(level, line[level]))
			}
			c.Levels = append(c.Levels, levelOf(general))
		}
		p.Columns = append(p.Columns, c)
	}
	return p
}

func levelOf(general []int32) Level {
	l, covered := Level{General: general}, map[int32]int{}
	for _, code := range general {
		covered[code]++
	}
	for _, code := range general {
		l.Cost = append(l.Cost, Cost(covered[code], len(general)))
	}
	return l
}

func wantOptimumOfARX(tb testing.TB, p *Problem, prunes bool) {
	tb.Helper()
	got, err := p.solve(tb.Context(), prunes)
	if err != nil || !slices.Equal(got.Levels, []int{0, 3, 0, 1, 1, 1, 1, 2, 0}) || got.Withheld != 1178 ||
		math.Abs(got.Loss-0.26611082) > 1e-8 {
		tb.Fatalf("got %+v, %v", got, err)
	}
}

func TestAdult(t *testing.T) { wantOptimumOfARX(t, adult(t), true) }

// BenchmarkAdult is what `make bench BENCH=levels` runs. The two sides differ only in whether they prune.
func BenchmarkAdult(b *testing.B) {
	p := adult(b)
	for _, side := range []string{"pruned", "exhaustive"} {
		b.Run(side, func(b *testing.B) {
			for b.Loop() {
				wantOptimumOfARX(b, p, side == "pruned")
			}
		})
	}
}
