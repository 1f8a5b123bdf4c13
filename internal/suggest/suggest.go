// Package suggest finds the name that a user probably meant.
package suggest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to name, and its edit distance without regard to case.
func Nearest(name string, candidates []string) (string, int) {
	best, least := "", -1
	for _, candidate := range candidates {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		// Among equals, one of the same length is likelier: two letters were swapped.
		gap := func(other string) int { return max(len(other)-len(name), len(name)-len(other)) }
		if least < 0 || cmp.Or(d-least, gap(candidate)-gap(best), strings.Compare(candidate, best)) < 0 {
			best, least = candidate, d
		}
	}
	return best, least
}

// Hint returns `; did you mean "x"?` if a candidate is near enough to be a typo, and "" otherwise.
func Hint(name string, candidates []string) string {
	best, distance := Nearest(name, candidates)
	if distance < 0 || distance > max(2, len(name)/3) || distance >= len(name) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
