package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func distanceOver(t *testing.T, duckType, earlier string, tables map[string]string) float64 {
	t.Helper()
	secret := illness
	secret.Type = duckType
	r := Release{
		Input:         "t",
		Staged:        "t",
		Groups:        []Column{zip},
		Sensitive:     []Column{secret},
		Earlier:       earlier,
		WithDistances: true,
	}
	return measureOver(t, r, tables).Distances["illness"]
}

// distanceByDefinition visits every value for every group. The values are small numbers, with NULL as the greatest.
func distanceByDefinition(groups [][]int, isOrdered bool) (greatest float64) {
	all := slices.Concat(groups...)
	values := slices.Compact(slices.Sorted(slices.Values(all)))
	share := func(rows []int, value int) float64 {
		others := slices.DeleteFunc(slices.Clone(rows), func(v int) bool { return v == value })
		return 1 - float64(len(others))/float64(len(rows))
	}
	for _, group := range groups {
		var carried, distance float64
		for _, value := range values {
			surplus := share(group, value) - share(all, value)
			carried += surplus
			if isOrdered {
				distance += math.Abs(carried) / float64(max(len(values)-1, 1))
			} else {
				distance += math.Abs(surplus) / 2
			}
		}
		greatest = max(greatest, distance)
	}
	return greatest
}

func TestDistancesAreThoseOfTheDefinition(t *testing.T) {
	const null = 40
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 5))
		groups := make([][]int, 1+random.IntN(4))
		var rows []string
		for g := range groups {
			for range 1 + random.IntN(30) {
				value := null - random.IntN(1+int(seed)*3)
				groups[g] = append(groups[g], value)
				rows = append(rows, fmt.Sprintf("(1, nullif(%d, 0), nullif(%d, %d))", g, value, null))
			}
		}
		for _, duckType := range []string{"INTEGER", "VARCHAR"} {
			got := distanceOver(t, duckType, "", map[string]string{"t(who, g, v)": strings.Join(rows, ", ")})
			if want := distanceByDefinition(groups, duckType == "INTEGER"); math.Abs(got-want) > 1e-9 {
				t.Errorf("seed %d, %s: got %v, want %v", seed, duckType, got, want)
			}
		}
	}
}

func TestAnAppendsDistanceIsThatOfItsOwnGroupsOrOfTheTables(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, batch string
		want           float64
	}{
		"the batch, though the table has one group": {"('x','a'), ('x','a'), ('x','b')", "(1,'x','b')", 0.5},
		"an earlier group":                          {"('x','a')", "(1,'y','b'), (2,'y','b'), (3,'y','b')", 0.75},
	} {
		tables := map[string]string{"t(who, g, v)": c.batch, "old(zip, illness)": c.earlier}
		if got := distanceOver(t, "VARCHAR", "old", tables); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
