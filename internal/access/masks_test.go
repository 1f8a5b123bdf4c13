package access

import "testing"

func TestMaskLiteralsLeavesNoValue(t *testing.T) {
	for filter, want := range map[string]string{
		`zip[1:3] = user_attribute('area')`:    `zip[1:3] = user_attribute('area')`,
		`name not in ('O''Neil', 'b') or c2`:   `name not in (?, ?) or c2`,
		`name <> E'a\'b' and id <> 4711`:       `name <> ? and id <> ?`,
		`name <> $x$a'b$x$`:                    `name <> ?`,
		`"it's" > 1.5e3 -- not Ada`:            `"it's" > ? ?`,
		`/* Ada's */ born > date'1990-01-01'`:  `? born > date?`,
		`name = 'user_attribute(''x'')' and a`: `name = ? and a`,
	} {
		if got := maskLiterals(filter); got != want {
			t.Errorf("%s\n got %s\nwant %s", filter, got, want)
		}
	}
}
