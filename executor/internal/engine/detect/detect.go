// Package detect recognises personal data in text. It reports what it saw; whether that is enough to deny is the gate's to say.
package detect

import (
	"strings"
	"unicode/utf8"
)

// Kind is a sort of personal data.
type Kind uint8

// The kinds. The zero value is none.
const (
	Email Kind = iota + 1
	Phone
	IBAN
	Card
	IP
	MAC
	VIN
	USSocialSecurity
	GermanTaxID
	GermanSocialSecurity
	UKInsurance
	FrenchNIR
	SpanishDNI
	ItalianFiscalCode
	DutchBSN
	kindCount

	// version is no kind, but a word that can introduce a value.
	version
)

var kindNames = [kindCount]string{
	Email:                "email",
	Phone:                "phone",
	IBAN:                 "iban",
	Card:                 "payment_card",
	IP:                   "ip_address",
	MAC:                  "mac_address",
	VIN:                  "vin",
	USSocialSecurity:     "us_ssn",
	GermanTaxID:          "de_tax_id",
	GermanSocialSecurity: "de_social_security",
	UKInsurance:          "uk_nino",
	FrenchNIR:            "fr_nir",
	SpanishDNI:           "es_dni",
	ItalianFiscalCode:    "it_fiscal_code",
	DutchBSN:             "nl_bsn",
}

func (k Kind) String() string { return kindNames[k] }

// Evidence says how far a match stands by itself.
type Evidence uint8

// Bare and Grouped matches also occur by chance, so they are to be weighed against the look-alikes of the same evidence.
const (
	Certain Evidence = iota
	Bare             // one unbroken run of characters
	Grouped          // written in groups
	evidenceCount
)

func (e Evidence) String() string { return [...]string{"certain", "bare", "grouped"}[e] }

// Match is a stretch of a text.
type Match struct {
	Kind     Kind
	Evidence Evidence
	// LookAlike is set if the stretch has the kind's shape, and fails its check.
	LookAlike  bool
	Start, End int
}

func (m Match) found() bool { return m.Kind != 0 && !m.LookAlike }

// Detector looks at the values of one column.
type Detector struct {
	named Kind // what the column's name announces
	// lookingAhead is set while it looks for a neighbour, whose own neighbours do not matter.
	lookingAhead bool
}

// For returns the detector for a column, whose name is context for its values.
func For(column string) Detector {
	return Detector{named: lastKeyword(strings.Join(Words(column), " "))}
}

// ExpectsDigits reports whether the column's name makes numbers of any length worth a look.
func (d Detector) ExpectsDigits() bool {
	return d.named == Phone || d.named == Card || d.named == USSocialSecurity || d.named == DutchBSN
}

// shortest is the length of a@b.cd.
const shortest = 6

// Find returns a text's matches and look-alikes in order, in the buffer if they fit. The matches do not overlap.
func (d Detector) Find(buffer []Match, text string) []Match {
	if len(text) < shortest {
		return buffer[:0]
	}
	weight, ascii := weigh(text)
	switch {
	case !ascii && hasTypography(text):
		return d.findInTypography(buffer, text)
	case weight < enoughSigns:
		return buffer[:0]
	}
	return d.findPlain(buffer, text)
}

// findPlain is Find for a text whose digits, spaces and dashes are ASCII.
func (d Detector) findPlain(buffer []Match, text string) []Match {
	matches := buffer[:0]
	for at := 0; len(text)-at >= shortest; {
		email := nextEmail(text, at)
		if !email.found() {
			return d.appendCodes(matches, text, at)
		}
		matches, at = append(d.appendCodes(matches, text[:email.Start], at), email), email.End
	}
	return matches
}

// IsUnique reports whether a text is one value of a kind that stands for the same person in any table, such as an
// email address. A number that merely passes a check digit is not.
func (d Detector) IsUnique(text string) bool {
	matches := d.Find(nil, text)
	if len(matches) != 1 {
		return false
	}
	m := matches[0]
	return m.found() && m.Start == 0 && m.End == len(text) && m.Evidence != Bare && m.Kind != IP
}

// Every kind has characters that weigh enoughSigns together, and most words and codes do not.
const enoughSigns = 4

var signs = [256]uint8{
	'@': enoughSigns,
	'%': 2,
	':': 1,
	'-': 1,
	'0': 1,
	'1': 1,
	'2': 1,
	'3': 1,
	'4': 1,
	'5': 1,
	'6': 1,
	'7': 1,
	'8': 1,
	'9': 1,
}

// weigh adds up a text's signs, and reports whether it is all ASCII.
func weigh(text string) (weight int, ascii bool) {
	var bits byte
	for _, c := range []byte(text) {
		weight += int(signs[c])
		bits |= c
	}
	return weight, bits < utf8.RuneSelf
}

// lookahead is more bytes than any value but an address takes, whatever its characters.
const lookahead = 160

// valueAt returns the value that begins at an offset, without regard to what stands before it.
func (d Detector) valueAt(text string, at int) Match {
	d.lookingAhead = true
	for _, m := range d.Find(nil, text[at:min(len(text), at+lookahead)]) {
		if m.Start == 0 && m.found() {
			m.Start, m.End = at, at+m.End
			return m
		}
	}
	return Match{}
}

// endsAt reports whether a value can end at an offset. It may have the ".0" that a trip through floating point leaves.
// A point or a hyphen before more digits makes it part of a longer number, unless it is valid and another value follows.
func (d Detector) endsAt(text string, at int, valid bool) bool {
	next := charAt(text, at)
	switch {
	case is(next, alphanumeric):
		return false
	case next != '.' && next != '-' || !is(charAt(text, at+1), digit):
		return true
	case next == '.' && charAt(text, at+1) == '0' && !is(charAt(text, at+2), alphanumeric):
		return true
	}
	return valid && (d.lookingAhead || d.valueAt(text, at+1).found())
}

// appendCodes finds all kinds but emails. Each begins where a token does: a run of ASCII letters and digits.
func (d Detector) appendCodes(matches []Match, text string, at int) []Match {
	for last := len(text) - shortest; at <= last; {
		switch c := text[at]; {
		case is(c, alphanumeric):
			t := readToken(text, at)
			if at = t.end; t.beginsUUID(text) {
				at = t.start + uuidLength // among millions, some groups spell a phone number
			} else if t.mayBeginCode() && (!continuesNumber(text, t.start) || followsValue(matches, t.start)) {
				matches = d.appendAt(matches, text, t)
			}
		case c == '+' || c == '(':
			matches = note(matches, d.phone(text, at))
			at++
		case c == '\\' && strings.IndexByte("nrt", text[at+1]) >= 0: // as in JSON
			at += 2
		default:
			at++
		}
		if n := len(matches); n > 0 && matches[n-1].found() {
			at = max(at, matches[n-1].End)
		}
	}
	return matches
}

// followsValue reports whether one character lies between the last match and an offset.
func followsValue(matches []Match, at int) bool {
	return len(matches) > 0 && matches[len(matches)-1].found() && matches[len(matches)-1].End == at-1
}

// appendAt adds the first kind that a token begins or, failing that, each kind that it looks like.
func (d Detector) appendAt(matches []Match, text string, t token) []Match {
	if t.all&hex != 0 && t.length() <= 4 {
		matches = note(matches, d.networkAddress(text, t))
	}
	if is(text[t.start], letter) {
		matches = note(matches, d.iban(text, t))
	}
	matches = d.appendFormatted(matches, text, t)
	if is(text[t.start], digit) &&
		(t.all&digit != 0 || t.length() > fewestPhoneDigits) { // a long one may have an extension
		matches = note(matches, d.phone(text, t.start))
	}
	return matches
}

// note adds a match, if it is one. Of those that begin together, it keeps the first true one, or else a look-alike of each kind.
func note(matches []Match, m Match) []Match {
	if m.Kind == 0 {
		return matches
	}
	first := len(matches)
	for ; first > 0 && matches[first-1].Start == m.Start; first-- {
		if earlier := matches[first-1]; earlier.found() || m.LookAlike && earlier.Kind == m.Kind {
			return matches
		}
	}
	if m.found() {
		matches = matches[:first]
	}
	return append(matches, m)
}
