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
// and, if whole is set, also customerid. In scripts without spaces, each character is a word.
func split(text string, whole bool) []string {
	var words []string
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.M, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for run := range strings.FieldsFuncSeq(plain, isSeparator) {
		letters := []rune(run)
		start := 0
		for i := 1; i < len(letters); i++ {
			camelCase := unicode.IsLower(letters[i-1]) && unicode.IsUpper(letters[i])
			if camelCase || unspaced(letters[i-1]) || unspaced(letters[i]) {
				words = append(words, word(letters[start:i]))
				start = i
			}
		}
		words = append(words, word(letters[start:]))
		if whole && start > 0 {
			words = append(words, word(letters))
		}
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
