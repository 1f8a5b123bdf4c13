package onboard

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
)

func TestWhichKeysAgree(t *testing.T) {
	// A pair is written as KEY:LEFT:RIGHT, with | between the values of a side.
	cases := map[string]struct {
		pairs []string
		want  agreement
	}{
		"a full name of common parts": {
			[]string{"1:Ada Berg:Ada|Berg", "2:Ada Holm:Ada|Holm", "3:Berg, Bo:Bo|Berg", "4:Cy Lund:Bo|Holm"},
			agreement{same: 3, different: 1},
		},
		"a former name":     {[]string{"1:Berg:Holm", "1:holm:Holm"}, agreement{same: 1}},
		"only a filler":     {[]string{"1:n/a:n/a", "2:n/a:n/a"}, agreement{}},
		"beside a filler":   {[]string{"1:Berg|n/a:Holm|n/a", "2:Lund|n/a:Moss|n/a"}, agreement{different: 2}},
		"nothing on a side": {[]string{"1::Berg"}, agreement{}},
	}
	names := slices.Repeat([]string{"a name"}, 2)
	for name, c := range cases {
		var pairs []database.Pair
		for _, text := range c.pairs {
			parts := strings.Split(text, ":")
			left, right := strings.Split(parts[1], "|"), strings.Split(parts[2], "|")
			pairs = append(pairs, database.Pair{Key: parts[0], Left: left, Right: right})
		}
		if got := countAgreement(pairs, names, names); got != c.want {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}
