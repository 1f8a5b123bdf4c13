package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	softHyphen   = '\u00ad'
	emDash       = '\u2014'
	hyphenBullet = '\u2043'
	minusSign    = '\u2212'
	// The full-width forms of the printable ASCII characters.
	firstFullWidth, lastFullWidth = '\uff01', '\uff5e'
	// invisible is what plainRune returns for a zero-width character.
	invisible = -1
)

// plainRune returns the ASCII character that a reader takes a character for, or the character itself.
// Word processors and web pages put such characters into the numbers that people copy from them.
func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf || unicode.IsLetter(r) && r < firstFullWidth:
		return r
	case r >= firstFullWidth && r <= lastFullWidth:
		return r - firstFullWidth + '!'
	case unicode.Is(unicode.Zs, r):
		return ' '
	case unicode.Is(unicode.Pd, r) || r == minusSign || r == hyphenBullet:
		return '-'
	case unicode.Is(unicode.Cf, r):
		return invisible
	case unicode.IsDigit(r):
		// Each script's digits stand in order, from its zero.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}
	return r
}

func hasTypography(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && plainRune(r) != r })
}

// plainText is a text converted with plainRune, with the offsets that map it back to the original.
type plainText struct {
	text []byte
	// starts and ends say, for each byte, where its character begins and ends in the original.
	starts, ends []int
}

func plainOf(original string) (p plainText) {
	for at := 0; at < len(original); {
		r, size := utf8.DecodeRuneInString(original[at:])
		plain := plainRune(r)
		if r == softHyphen && len(p.text) > 0 && is(p.text[len(p.text)-1], digit) {
			plain = '-' // no number is hyphenated at a line's end, so it stands for a real one
		}
		if r == emDash && len(p.text) > 0 && is(p.text[len(p.text)-1], letter) {
			plain = r // it separates two words, and is no part of an address
		}
		switch plain {
		case invisible:
		case r:
			p.text = append(p.text, original[at:at+size]...)
		default:
			p.text = append(p.text, byte(plain))
		}
		for len(p.starts) < len(p.text) {
			p.starts, p.ends = append(p.starts, at), append(p.ends, at+size)
		}
		at += size
	}
	return p
}

// findInTypography searches a text both in plain characters and as it is, since a dash may join the groups of a number,
// or separate it from the next.
func (d Detector) findInTypography(buffer []Match, text string) []Match {
	plain := plainOf(text)
	matches := d.findPlain(buffer, string(plain.text))
	for i, m := range matches {
		matches[i].Start, matches[i].End = plain.starts[m.Start], plain.ends[m.End-1]
	}
	for _, m := range d.findPlain(nil, text) {
		overlaps := func(other Match) bool { return other.Start < m.End && m.Start < other.End }
		if m.found() &&
			!slices.ContainsFunc(matches, func(other Match) bool { return other.found() && overlaps(other) }) {
			matches = append(slices.DeleteFunc(matches, overlaps), m)
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	return matches
}
