package search

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Splitting strips accents, so no word of a text starts with one of these marks.
const (
	facetMark = "é"
	nameMark  = "ñ"
)

const (
	maxWordLetters = 40
	// Shorter words match only whole, since as prefixes they would match nearly everything.
	minPrefixBytes = 3
)

// split returns a text's words, in lower case and without accents. "customerId" gives customer and id, and "XMLFeed"
// gives xml and feed. In scripts without spaces, each character is a word.
func split(text string) []string {
	return slices.Concat(compounds(text)...)
}

// compounds is like split, but keeps together the words that a hyphen, an underscore or camel case has joined.
func compounds(text string) (all [][]string) {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.M, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	isJoiner := func(r rune) bool { return r == '_' || r == '-' || r == '‐' }
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !isJoiner(r) }
	for compound := range strings.FieldsFuncSeq(plain, isSeparator) {
		var words []string
		for run := range strings.FieldsFuncSeq(compound, isJoiner) {
			words = append(words, splitRun([]rune(run))...)
		}
		if len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

// splitRun returns the words of letters that nothing separates.
func splitRun(letters []rune) (words []string) {
	start := 0
	for i := 1; i < len(letters); i++ {
		if startsWord(letters, i) {
			words = append(words, word(letters[start:i]))
			start = i
		}
	}
	return append(words, word(letters[start:]))
}

func startsWord(letters []rune, i int) bool {
	before, here := letters[i-1], letters[i]
	if unspaced(before) || unspaced(here) {
		return true
	}
	// One small letter after capitals is more likely a plural, as in "IDs".
	followsAcronym := i+2 < len(letters) && unicode.IsLower(letters[i+1]) && unicode.IsLower(letters[i+2])
	return unicode.IsUpper(here) && (unicode.IsLower(before) || followsAcronym)
}

// joined returns the words that the parts of compounds make together, two at a time and all at once.
// By them, email finds "E-Mail" and customer_e_mail.
func joined(compounds [][]string) (words []string) {
	add := func(parts []string) {
		if !slices.ContainsFunc(parts, isSerial) {
			words = append(words, join(parts))
		}
	}
	for _, parts := range compounds {
		for i := range len(parts) - 1 {
			add(parts[i : i+2])
		}
		if len(parts) > 2 {
			add(parts)
		}
	}
	return words
}

// isSerial reports whether a word is a date, a hash or a long number, as in events_20240131. It is not joined to its
// neighbours: each table of a series would add a word that starts with "events", and a search for that prefix has to
// go through them all.
func isSerial(word string) bool {
	const mostDigits = 3 // so that sha_256 and address_line1 are joined
	digits := 0
	for _, r := range word {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits > mostDigits
}

func join(words []string) string { return word([]rune(strings.Join(words, ""))) }

// indexWords returns the words by which the store is to find a text.
func indexWords(text string) []string { return withSingulars(bagOf(text).all) }

// lookupWords returns the words that the store is asked for. If mark is nameMark, they must occur in the name.
func lookupWords(terms []string, mark string) (words []string) {
	for _, term := range terms {
		if len(term) >= minPrefixBytes {
			term = singular(term) + "*"
		}
		words = append(words, mark+term)
	}
	return words
}

// unspaced reports whether a character belongs to a script that is written without spaces.
func unspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func word(letters []rune) string {
	return strings.ToLower(string(letters[:min(len(letters), maxWordLetters)]))
}

// singular guesses the singular of an English plural. It is applied to both documents and searches, so a wrong guess
// such as "cooky" still matches.
func singular(word string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"ie", "y"}, {"sses", "ss"}, {"ss", "ss"}, {"s", ""}} {
		if rest, ok := strings.CutSuffix(word, ending[0]); ok && len(rest) >= 3 {
			return rest + ending[1]
		}
	}
	return word
}

// withSingulars adds the singular of each word that does not start with it. The index needs that, since the prefix
// "city" would not find "cities".
func withSingulars(words []string) []string {
	for _, w := range words {
		if one := singular(w); !strings.HasPrefix(w, one) {
			words = append(words, one)
		}
	}
	return words
}

func facetWord(facet, value string) string {
	sum := sha256.Sum256([]byte(facet + " " + strings.ToLower(value)))
	return facetMark + hex.EncodeToString(sum[:10])
}
