package detect

import (
	"slices"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

const (
	fewestPhoneDigits = 7
	mostPhoneDigits   = 15
)

// digitGroups is a run of groups of digits, as a phone number is written.
type digitGroups struct {
	groups [8]struct {
		size, end int
		before    byte // the separator, or ')' after brackets
	}
	count, digits int
}

func readDigitGroups(text string, at int) (n digitGroups) {
	var separator byte
	for n.count < len(n.groups) {
		bracketed := charAt(text, at) == '('
		if bracketed {
			at++
		}
		end := skip(text, at, digit)
		next := charAt(text, end)
		extension := next == 'x' && is(charAt(text, end+1), digit) && n.digits > 0
		if end == at || n.digits+end-at > mostPhoneDigits+2 || is(next, letter) && !extension ||
			next == ':' && is(charAt(text, end+1), digit) ||
			bracketed && next != ')' {
			break
		}
		group := &n.groups[n.count]
		group.size, group.end, group.before = end-at, end, separator
		n.count++
		n.digits += end - at
		at, separator = end, ' '
		if bracketed {
			at, separator = at+1, ')'
		}
		for limit := at + 3; at < limit && isPhoneSeparator(charAt(text, at)); at++ {
			if text[at] != ' ' && !bracketed {
				separator = text[at]
			}
		}
	}
	return n
}

func isPhoneSeparator(c byte) bool { return c == ' ' || c == '-' || c == '.' || c == '/' }

func (n *digitGroups) end() int { return n.groups[n.count-1].end }

func (n *digitGroups) dropLast() {
	n.count--
	n.digits -= n.groups[n.count].size
}

func (n *digitGroups) startsWith(sizes ...int) bool {
	for i, size := range sizes {
		if i >= n.count || n.groups[i].size != size {
			return false
		}
	}
	return true
}

func (n *digitGroups) isDateOrDecimal() bool {
	separator := n.groups[1].before
	return separator == '.' && n.groups[2].before != '.' ||
		separator != ' ' && separator == n.groups[2].before && (n.startsWith(4, 2, 2) || n.startsWith(2, 2, 4))
}

func (d Detector) phone(text string, start int) Match {
	first := start
	if text[start] == '+' {
		first++
	}
	before := charAt(text, start-1)
	if !is(text[start], digit) && is(before, digit) || before == ':' && is(charAt(text, start-2), digit) {
		return Match{}
	}
	// Without a keyword, only a plus, a bracket, a trunk prefix or a group of three begins a number.
	marked := text[start] == '0' || !is(text[start], digit) || skip(text, start, digit)-start == 3 ||
		text[start] == '1' && !is(text[start+1], digit)
	if !marked && !d.hasKeyword(Phone, text, start) {
		return Match{}
	}
	n := readDigitGroups(text, first)
	if n.digits < fewestPhoneDigits {
		return Match{}
	}
	m := Match{Kind: Phone, Start: start, End: n.end()}
	// Registries write +49.301234567, which is longer than a coordinate.
	if n.isDateOrDecimal() && (first == start || n.count > 2 || n.digits < 11 || n.digits > 13) {
		return Match{}
	}
	// A number without any mark of a phone number must be long, and no Unix time.
	unmarked := n.count == 1 && text[start] != '0' && text[start] != '+'
	if unmarked &&
		(n.digits < 9 || n.digits > mostPhoneDigits || text[start] == '1' && (n.digits == 10 || n.digits == 13)) {
		return Match{}
	}
	switch {
	case d.hasKeyword(Phone, text, start):
		return m
	case first > start:
		return international(text, m, first, n)
	case n.count == 1:
		return Match{}
	case strings.HasPrefix(text[start:], "00") && n.digits >= 12 && n.groups[1].before != '-':
		m = international(text, m, start+2, n)
		if m.Evidence == Certain {
			m.Evidence = Grouped
		}
		return m
	}
	return d.national(text, m, n)
}

// international checks a number whose country code is at the offset first. It drops groups from the end until the
// number is valid, since they may belong to something else.
func international(text string, m Match, first int, n digitGroups) Match {
	if text[first] == '0' {
		return Match{}
	}
	m.Evidence, m.LookAlike = Grouped, true
	if n.count == 1 {
		m.Evidence = Bare
	}
	for ; n.digits >= fewestPhoneDigits; n.dropLast() {
		number, err := phonenumbers.Parse("+"+text[first:n.end()], phonenumbers.UNKNOWN_REGION)
		switch {
		case err != nil:
		case phonenumbers.IsValidNumber(number):
			m.End = n.end()
			m.LookAlike = false
			if n.count > 1 && n.digits >= 10 && !n.isDateOrDecimal() {
				m.Evidence = Certain
			}
			return m
		case m.LookAlike && n.count > 1 && n.digits >= 11 && !n.isDateOrDecimal() &&
			phonenumbers.IsPossibleNumber(number):
			m.End = n.end()
			m.LookAlike = false
		}
	}
	return m
}

// national checks a number without a country code. It knows those formats of North America, Germany, Britain and France
// that are seldom anything but a phone number.
func (d Detector) national(text string, m Match, n digitGroups) Match {
	m.Evidence = Grouped
	digits := strings.TrimPrefix(text[m.Start:], "(")
	separator := n.groups[1].before
	trunk := digits[0] == '0' && digits[1] != '0'
	var regions []string
	switch {
	case n.startsWith(3, 3, 4) && digits[0] != '0':
		m.End, regions = n.groups[2].end, []string{"US"}
	case n.startsWith(1, 3, 3, 4) && digits[0] == '1':
		m.End, regions = n.groups[3].end, []string{"US"}
	case !trunk:
		return Match{}
	case n.count == 5 && n.startsWith(2, 2, 2, 2, 2) && separator == n.groups[3].before && separator != '-':
		regions = []string{"FR"}
	case n.digits < 10 || n.digits > 12 || n.groups[0].size < 3 || n.groups[0].size > 5 || separator == '.':
		return Match{}
	case separator == '-' && (n.groups[0].size != 4 || digits[1] != '1' || digits[2] < '5' || digits[2] > '7'):
		return Match{} // with a hyphen, only German mobile numbers stand out from article numbers
	default:
		regions = []string{"DE", "GB"}
	}
	valid := slices.ContainsFunc(regions, func(region string) bool {
		number, err := phonenumbers.Parse(text[m.Start:m.End], region)
		return err == nil && phonenumbers.IsValidNumber(number)
	})
	if !d.endsAt(text, m.End, valid) && text[m.End] != 'x' {
		return Match{}
	}
	// Brackets around the area code are evidence enough, even if that code is not in use.
	m.LookAlike = !valid && separator != ')'
	return m
}
