package detect

import (
	"net/netip"
	"strings"
)

// networkAddress looks at a token of up to four hex digits.
func (d Detector) networkAddress(text string, t token) Match {
	switch next := charAt(text, t.end); {
	case next == '.' && t.length() == 4:
		return d.mac(text, t, 3)
	case next == '.' && t.all&digit != 0:
		return d.ipv4(text, t.start)
	case (next == ':' || next == '-') && t.length() == 2:
		if m := d.mac(text, t, 6); m.found() || next == '-' {
			return m
		}
		return ipv6(text, t)
	case next == ':':
		return ipv6(text, t)
	}
	return Match{}
}

func (d Detector) ipv4(text string, start int) Match {
	var parts [4]int
	m := Match{Kind: IP, Evidence: Grouped, Start: start, End: start - 1}
	large, long := 0, 0 // how many parts are 32 or more, and how many after the first have three digits
	for i := range parts {
		from := m.End + 1
		m.End = skip(text, from, digit)
		if m.End == from || m.End > from+5 || i < 3 && charAt(text, m.End) != '.' {
			return Match{}
		}
		for _, c := range []byte(text[from:m.End]) {
			parts[i] = 10*parts[i] + int(c-'0')
		}
		m.LookAlike = m.LookAlike || parts[i] > 255 || text[from] == '0' && m.End > from+1
		if parts[i] >= 32 {
			large++
		}
		if i > 0 && parts[i] >= 100 {
			long++
		}
	}
	next := charAt(text, m.End)
	switch {
	case is(next, letter) || next == '.' && is(charAt(text, m.End+1), digit):
		return Match{}
	case m.LookAlike:
	case parts[0] == 0 || parts[0] == 127 || parts[0] >= 224 || parts[3] == 0:
		return Match{} // not a person's: loopback, multicast, masks, whole networks
	case d.hasKeyword(IP, text, start):
		m.Evidence = Certain
	case d.hasKeyword(version, text, start):
		return Match{}
	case parts[0] < 32 && parts[0] != 10 && parts[1] < 32 && (parts[2] < 32 || parts[1] == 0):
		m.LookAlike = true // more likely a version
	case large >= 2 && parts[1] != 0 && long < 3 || parts[0] == 192: // three long parts may be a number in thousands
		m.Evidence = Certain
	}
	return m
}

func ipv6(text string, t token) Match {
	const longest = 45
	end, colons := t.start, 0
	for ; end < len(text) && end-t.start <= longest && (is(text[end], hex) || text[end] == ':'); end++ {
		if text[end] == ':' {
			colons++
		}
	}
	if text[end-1] == ':' && text[end-2] != ':' {
		end, colons = end-1, colons-1
	}
	written := text[t.start:end]
	// Eight groups of two digits are a key's fingerprint. A short form must lie in an address range that is in use.
	full := colons == 7 && len(written) > 23
	short := t.length() == 4 && strings.Contains(written, "::") && !strings.HasSuffix(written, "::") &&
		(written[0]|0x20 == 'f' && strings.ContainsAny(written, "0123456789") || written[0] == '2' && colons > 2)
	if !full && !short || is(charAt(text, end), alphanumeric) {
		return Match{}
	}
	if _, err := netip.ParseAddr(written); err != nil {
		return Match{}
	}
	return Match{Kind: IP, Start: t.start, End: end}
}

// mac matches a MAC address whose groups have the token's length. It must not be part of a longer series of groups,
// such as a key's fingerprint.
func (d Detector) mac(text string, t token, groups int) Match {
	size, separator := t.length(), text[t.end]
	end := t.start + groups*(size+1) - 1
	if end > len(text) || text[end-size-1] != separator {
		return Match{}
	}
	var some class
	for at := t.start; at < end; at += size + 1 {
		group := readToken(text, at)
		if group.length() != size || group.all&hex == 0 || group.end < end && text[group.end] != separator {
			return Match{}
		}
		some |= group.some
	}
	continuesAfter := charAt(text, end) == separator && skip(text, end+1, hex) == end+1+size
	continuesBefore := t.start > size && text[t.start-1] == separator && skip(text, t.start-1-size, hex) == t.start-1 &&
		!is(charAt(text, t.start-2-size), letter)
	reserved := strings.Trim(text[t.start:end], "0:-.") == "" || strings.Trim(text[t.start:end], "fF:-.") == ""
	if continuesAfter || continuesBefore || reserved ||
		some&letter == 0 && separator != ':' && !d.hasKeyword(MAC, text, t.start) {
		return Match{}
	}
	return Match{Kind: MAC, Start: t.start, End: end}
}
