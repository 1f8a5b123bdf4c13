package detect

import (
	"slices"
	"strings"
	"unicode"
)

// Scrub replaces each match, certain or not, with its kind in brackets.
func (d Detector) Scrub(text string) string {
	// A replacement changes the context of its neighbours, so repeat until nothing is found.
	for {
		var buffer [8]Match
		matches := slices.DeleteFunc(d.Find(buffer[:], text), func(m Match) bool { return !m.found() })
		if len(matches) == 0 {
			return text
		}
		var scrubbed strings.Builder
		copied := 0
		for _, m := range d.withNeighbours(text, matches) {
			if m.End <= copied {
				continue
			}
			scrubbed.WriteString(text[copied:max(copied, m.Start)] + "[" + m.Kind.String() + "]")
			copied = m.End
		}
		text = scrubbed.String() + text[copied:]
	}
}

// withNeighbours adds the values that overlap a match. Where two values adjoin, a phone number may take the first group
// of the next value, or an email address the last group of the one before. The rest of that value would otherwise stay
// readable.
func (d Detector) withNeighbours(text string, matches []Match) (all []Match) {
	for i, m := range matches {
		if m.Kind == Email {
			all = append(all, d.endingInside(text, m)...)
		}
		next := len(text)
		if i+1 < len(matches) {
			next = matches[i+1].Start
		}
		inner := d
		if m.Kind == Phone && d.hasKeyword(Phone, text, m.Start) {
			inner.named = Phone // the keyword holds for a whole list of numbers
		}
		for m.End < next && strings.ContainsFunc(text[m.End:min(next, m.End+lookahead)], isAlphanumeric) {
			neighbour := inner.beginningInside(text, m)
			if !neighbour.found() {
				break
			}
			isSeparator := func(r rune) bool { return !isAlphanumeric(r) }
			m.End = m.Start + len(strings.TrimRightFunc(text[m.Start:neighbour.Start], isSeparator))
			all = append(all, m)
			m = neighbour
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b Match) int { return a.Start - b.Start })
	return all
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// beginningInside returns the value that begins at one of a match's later groups, and goes furthest beyond its end.
func (d Detector) beginningInside(text string, m Match) (furthest Match) {
	inGroup, groups := false, 0
	for offset, r := range text[m.Start:m.End] {
		begins := isAlphanumeric(r) && !inGroup
		inGroup = isAlphanumeric(r)
		if begins {
			groups++
		}
		beginsLaterGroup := begins && groups > 1 || r == '(' && groups > 0
		if !beginsLaterGroup {
			continue
		}
		if inner := d.valueAt(text, m.Start+offset); inner.found() && inner.End > max(m.End, furthest.End) {
			furthest = inner
		}
	}
	return furthest
}

// endingInside returns the values that begin before an email address, and end in the leading digits of its local part.
func (d Detector) endingInside(text string, email Match) []Match {
	digits := strings.IndexFunc(
		text[email.Start:email.End],
		func(r rune) bool { return unicode.IsLetter(r) || r == '@' },
	)
	if digits <= 0 {
		return nil
	}
	from := max(0, email.Start-lookahead)
	before := d.Find(nil, text[from:email.Start+digits])
	for i := range before {
		before[i].Start += from
		before[i].End += from
	}
	return slices.DeleteFunc(
		before,
		func(m Match) bool { return !m.found() || m.Start >= email.Start || m.End <= email.Start },
	)
}
