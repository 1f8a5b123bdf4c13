package search

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Splitting strips accents, so no word of a text starts with one of these marks.
const (
	facetMark = "é"
	nameMark  = "ñ"
)

const maxWordLetters = 40

// split returns a text's words, in lower case and without accents. "customerId" gives customer and id,
// and with whole also customerid. Scripts without spaces give a word for each sign.
func split(text string, whole bool) []string {
	var words []string
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.M, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	for run := range strings.FieldsFuncSeq(plain, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters, start := []rune(run), 0
		for i := 1; i < len(letters); i++ {
			if unicode.IsLower(letters[i-1]) && unicode.IsUpper(letters[i]) || unspaced(letters[i-1]) ||
				unspaced(letters[i]) {
				words, start = append(words, word(letters[start:i])), i
			}
		}
		if words = append(words, word(letters[start:])); whole && start > 0 {
			words = append(words, word(letters))
		}
	}
	return words
}

func unspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func word(letters []rune) string {
	return strings.ToLower(string(letters[:min(len(letters), maxWordLetters)]))
}

// singular guesses the singular of an English plural. Both texts and searches pass it, so a wrong guess, as of "cooky", still matches.
func singular(word string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"ie", "y"}, {"sses", "ss"}, {"ss", "ss"}, {"s", ""}} {
		if rest, ok := strings.CutSuffix(word, ending[0]); ok && len(rest) >= 3 {
			return rest + ending[1]
		}
	}
	return word
}

// withSingulars is for the index, where a prefix cannot find "cities" from "city".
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
