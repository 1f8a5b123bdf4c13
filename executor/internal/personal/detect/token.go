package detect

// class is a set of sorts of ASCII character.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower
	hex

	letter       = upper | lower
	alphanumeric = digit | letter
)

var classes = func() (table [256]class) {
	for c := '0'; c <= '9'; c++ {
		table[c] = digit | hex
	}
	for c := range 26 {
		table['A'+c], table['a'+c] = upper, lower
	}
	for _, c := range "abcdefABCDEF" {
		table[c] |= hex
	}
	return table
}()

func is(c byte, of class) bool { return classes[c]&of != 0 }

// charAt returns the byte at an offset, or 0 outside the text.
func charAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skip returns where the run of a class that begins at an offset ends.
func skip(text string, at int, of class) int {
	for at < len(text) && is(text[at], of) {
		at++
	}
	return at
}

// token is a run of ASCII letters and digits.
type token struct {
	start, end int
	some, all  class // the classes that at least one of its characters has, and that all of them have
}

func (t token) length() int { return t.end - t.start }

// mayBeginCode is a quick filter that is false for most words.
func (t token) mayBeginCode() bool {
	return t.length() <= longestIBAN &&
		(t.some&digit != 0 || t.length() <= 4 && t.all&hex != 0 || t.length() <= 2 && t.all&upper != 0)
}

const uuidLength = 36

func (t token) beginsUUID(text string) bool {
	if t.length() != 8 || t.all&hex == 0 || len(text)-t.start < uuidLength {
		return false
	}
	id := text[t.start:]
	return id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-' && skip(id, 24, hex) == uuidLength
}

func readToken(text string, start int) token {
	end, some, all := start, class(0), ^class(0)
	for ; end < len(text) && classes[text[end]] != 0; end++ {
		some, all = some|classes[text[end]], all&classes[text[end]]
	}
	return token{start, end, some, all}
}

// continuesNumber reports whether an offset is within a decimal, a date or the like.
func continuesNumber(text string, at int) bool {
	return at >= 2 && (text[at-1] == '.' || text[at-1] == '-') && is(text[at-2], digit) && is(text[at], digit)
}

// code is a candidate without its separators. It is passed by value, so that checking one allocates nothing.
type code struct {
	chars  [longestIBAN]byte
	length int
}

func (c *code) add(char byte) {
	c.chars[c.length] = char
	c.length++
}

func (c *code) digit(i int) int { return int(c.chars[i] - '0') }

// number reads the digits from one position up to another.
func (c *code) number(from, upto int) (n int64) {
	for i := from; i < upto; i++ {
		n = 10*n + int64(c.digit(i))
	}
	return n
}
