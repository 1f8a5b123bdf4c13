package detect

import "strings"

// format is a way of writing a kind.
type format struct {
	kind Kind
	// In a mask, 9 is a digit, A a capital, and X either. A space is a space, hyphen or point, the same throughout.
	mask  string
	valid func(code) bool
	needs support
	// beginsWithDigits is set if the first group consists of digits only.
	beginsWithDigits bool
}

// support is what a valid value needs in addition before it counts as a match.
type support uint8

const (
	needsWeighing support = iota // to be weighed against look-alikes, unless a keyword stands before it
	needsKeyword                 // a keyword before it, or as the column's name
)

// formats is indexed by the length of a mask's first group. Longer and stricter formats come first.
var formats = func() (byLength [longestIBAN + 1][]format) {
	add := func(kind Kind, valid func(code) bool, needs support, masks ...string) {
		for _, mask := range masks {
			first := strings.IndexAny(mask+" ", " -")
			f := format{kind: kind, mask: mask, valid: valid, needs: needs}
			f.beginsWithDigits = strings.Trim(mask[:first], "9") == ""
			byLength[first] = append(byLength[first], f)
		}
	}
	digits := func(n int) string { return strings.Repeat("9", n) }
	add(FrenchNIR, validNIR, needsWeighing, "999999X99999999", "9 99 99 9X 999 999 99", "999999X999999 99")
	add(Card, validCard, needsWeighing,
		"9999 9999 9999 9999 999", "9999 9999 9999 9999", "9999 999999 99999", "9999 999999 9999", "9999 9999 9999 999")
	for length := 12; length <= 19; length++ {
		if length >= 14 {
			add(Card, validCard, needsWeighing, digits(length))
		}
		add(Card, luhn, needsKeyword, digits(length))
	}
	add(VIN, validVIN, needsWeighing, "XXXXXXXXXXXXX9999")
	add(VIN, shapedLikeVIN, needsKeyword, "XXXXXXXXXXXXXXXXX")
	add(USSocialSecurity, validSSN, needsWeighing, "999-99-9999")
	add(USSocialSecurity, validSSN, needsKeyword, "999 99 9999", digits(9))
	add(GermanTaxID, validGermanTaxID, needsWeighing, digits(11), "99 999 999 999")
	add(GermanSocialSecurity, validGermanSocialSecurity, needsWeighing,
		"99999999A999", "99 999999 A 999", "99 999999 A 99 9", "99 999999 A999")
	add(UKInsurance, validNINO, needsWeighing, "AA999999A", "AA 99 99 99 A", "AA 999999 A")
	add(SpanishDNI, validDNI, needsWeighing, "X9999999A", "X9999999-A", "A-9999999-A")
	add(ItalianFiscalCode, validFiscalCode, needsWeighing, "AAAAAAXXAXXAXXXA")
	add(DutchBSN, validBSN, needsKeyword, digits(9), digits(8), "9999 99 999", "999 999 999")
	return byLength
}()

// appendFormatted tries each of the formats at a token.
func (d Detector) appendFormatted(matches []Match, text string, t token) []Match {
	next := charAt(text, t.end)
	goesOn := (next == ' ' || next == '-' || next == '.') && is(charAt(text, t.end+1), digit|upper)
	for i := range formats[t.length()] {
		f := &formats[t.length()][i]
		if len(f.mask) > len(text)-t.start || len(f.mask) > t.length() && !goesOn ||
			f.needs == needsKeyword && t.start == 0 && d.named != f.kind {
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
		case f.needs == needsKeyword:
			if !d.hasKeyword(f.kind, text, t.start) {
				continue
			}
		case m.LookAlike:
			// In a text, numbers that no issuer has, such as times, must not outweigh the cards among them.
			if f.kind == Card && !hasIssuer(c) && end-t.start < len(text) {
				continue
			}
		case lastKeyword(text[:t.start]) == f.kind:
			m.Evidence = Certain
		}
		matches = addMatch(matches, m)
		if m.found() {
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
		c.length = copy(c.chars[:], text[t.start:t.end])
		at = t.end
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
		at++
		if is(char, alphanumeric) {
			c.add(char)
		}
	}
	return at, true
}
