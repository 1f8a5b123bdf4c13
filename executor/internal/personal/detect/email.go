package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// nextEmail finds the first address from an offset on, also one in a URL, where @ is %40.
func nextEmail(text string, from int) Match {
	if strings.IndexByte(text[from:], '@') < 0 && strings.IndexByte(text[from:], '%') < 0 {
		return Match{}
	}
	for at := from; at < len(text); at++ {
		domain := at + 1
		if text[at] == '%' && strings.HasPrefix(text[at:], "%40") {
			domain = at + 3
		} else if text[at] != '@' {
			continue
		}
		if end := domainEnd(text, domain); end > 0 {
			if start := from + localStart(text[from:at]); start < at {
				return Match{Kind: Email, Start: start, End: end}
			}
		}
	}
	return Match{}
}

// isNameRune reports whether a character counts as part of an address. It leaves out scripts that put no space between
// words, since a match would take in the whole sentence.
func isNameRune(r rune) bool {
	if r < utf8.RuneSelf {
		return is(byte(r), alphanumeric)
	}
	return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

// localStart returns where the local part of an address begins in text, which ends just before the @.
func localStart(text string) int {
	start := len(text)
	for at := len(text); at > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
		if isNameRune(r) {
			start = at
		} else if !strings.ContainsRune("._+-'", r) {
			break
		}
	}
	if start+1 < len(text) && charAt(text, start-1) == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		start++
	}
	return start
}

// domainEnd returns where the domain at an offset ends, or 0 if there is none.
func domainEnd(text string, at int) (end int) {
	for labels := 1; ; labels++ {
		start, letters := at, at
		for at < len(text) {
			r, size := utf8.DecodeRuneInString(text[at:])
			if !isNameRune(r) && r != '-' {
				break
			}
			if letters == at && unicode.IsLetter(r) {
				letters += size
			}
			at += size
		}
		if labels > 1 && letters-start >= 2 && !is(charAt(text, letters), digit) && !isExtension(text[start:letters]) {
			end = letters
		}
		if at == start || charAt(text, at) != '.' {
			return end
		}
		at++
	}
}

// isExtension reports whether a top-level label is a file extension, as in logo@2x.png.
func isExtension(label string) bool {
	switch label {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico":
		return true
	case "js", "css", "json", "html", "pdf", "txt", "csv", "tgz", "service", "socket":
		return true
	}
	return false
}
