package detect

import "strings"

// format is a way of writing a kind.
type format struct {
	kind Kind
	// In a mask, 9 is a digit, A a capital, and X either. A space is a space, hyphen or point, the same throughout.
	mask  string
	valid func(code) bool
	needs support
	// beginsWithDigits is set if the first group has nothing else.
	beginsWithDigits bool
}

// support is what a valid value needs besides.
type support uint8

const (
	weighing support = iota // or a keyword before it
	keyword                 // before it, or as the column's name
)

// formats holds them by the length of their first group, the longer and the stricter first.
var formats = func() (byLength [longestIBAN + 1][]format) {
	add := func(kind Kind, valid func(code) bool, needs support, masks ...string) {
		for _, mask := range masks {
			first := strings.IndexAny(mask+" ", " -")
			byLength[first] = append(
				byLength[first],
				format{kind, mask, valid, needs, strings.Trim(mask[:first], "9") == ""},
			)
		}
	}
	digits := func(n int) string { return strings.Repeat("9", n) }
	add(FrenchNIR, validNIR, weighing, "999999X99999999", "9 99 99 9X 999 999 99", "999999X999999 99")
	add(
		Card,
		validCard,
		weighing,
		"9999 9999 9999 9999 999",
		"9999 9999 9999 9999",
		"9999 999999 99999",
		"9999 999999 9999",
		"9999 9999 9999 999",
	)
	for length := 12; length <= 19; length++ {
		if length >= 14 {
			add(Card, validCard, weighing, digits(length))
		}
		add(Card, luhn, keyword, digits(length))
	}
	add(VIN, validVIN, weighing, "XXXXXXXXXXXXX9999")
	add(VIN, shapedLikeVIN, keyword, "XXXXXXXXXXXXXXXXX")
	add(USSocialSecurity, validSSN, weighing, "999-99-9999")
	add(USSocialSecurity, validSSN, keyword, "999 99 9999", digits(9))
	add(GermanTaxID, validGermanTaxID, weighing, digits(11), "99 999 999 999")
	add(
		GermanSocialSecurity,
		validGermanSocialSecurity,
		weighing,
		"99999999A999",
		"99 999999 A 999",
		"99 999999 A 99 9",
		"99 999999 A999",
	)
	add(UKInsurance, validNINO, weighing, "AA999999A", "AA 99 99 99 A", "AA 999999 A")
	add(SpanishDNI, validDNI, weighing, "X9999999A", "X9999999-A", "A-9999999-A")
	add(ItalianFiscalCode, validFiscalCode, weighing, "AAAAAAXXAXXAXXXA")
	add(DutchBSN, validBSN, keyword, digits(9), digits(8), "9999 99 999", "999 999 999")
	return byLength
}()

func (d Detector) appendFormatted(matches []Match, text string, t token) []Match {
	next := charAt(text, t.end)
	goesOn := (next == ' ' || next == '-' || next == '.') && is(charAt(text, t.end+1), digit|upper)
	for i := range formats[t.length()] {
		f := &formats[t.length()][i]
		if len(f.mask) > len(text)-t.start || len(f.mask) > t.length() && !goesOn ||
			f.needs == keyword && t.start == 0 && d.named != f.kind {
			continue
		}
		var c code
		end, fits := f.read(text, t, &c)
		if !fits {
			continue
		}
		m := Match{Kind: f.kind, Evidence: Bare, LookAlike: !f.valid(c), Start: t.start, End: end}
		if !d.endsAt(text, end, m.found()) {
			continue
		}
		if end > t.end {
			m.Evidence = Grouped
		}
		switch {
		case f.needs == keyword:
			if !d.announces(f.kind, text, t.start) {
				continue
			}
		case m.LookAlike:
			// In a text, numbers that no issuer has, such as times, must not outweigh the cards among them.
			if f.kind == Card && !issued(c) && end-t.start < len(text) {
				continue
			}
		case lastKeyword(text[:t.start]) == f.kind:
			m.Evidence = Certain
		}
		if matches = note(matches, m); m.found() {
			break
		}
	}
	return matches
}

// read collects the characters from a token on that fit the mask.
func (f *format) read(text string, t token, c *code) (end int, fits bool) {
	at := t.start
	if f.beginsWithDigits {
		if t.all&digit == 0 {
			return 0, false
		}
		c.length, at = copy(c.chars[:], text[t.start:t.end]), t.end
	}
	var separator byte
	for _, want := range []byte(f.mask[c.length:]) {
		char := charAt(text, at)
		switch want {
		case '9':
			fits = is(char, digit)
		case 'A':
			fits = is(char, upper)
		case 'X':
			fits = is(char, digit|upper)
		case '-':
			fits = char == '-'
		default:
			fits = (char == ' ' || char == '-' || char == '.') && (separator == 0 || separator == char)
			separator = char
		}
		if !fits {
			return 0, false
		}
		if at++; is(char, alphanumeric) {
			c.add(char)
		}
	}
	return at, true
}
