package detect

import "strings"

func validSSN(c code) bool {
	area := c.number(0, 3)
	return area != 0 && area != 666 && area < 900 && c.number(3, 5) != 0 && c.number(5, 9) != 0
}

// validGermanTaxID wants exactly one digit repeated among the first ten, and a check digit by ISO 7064.
func validGermanTaxID(c code) bool {
	var occurrences [10]int
	repeated, product := 0, 10
	for i := range 10 {
		occurrences[c.digit(i)]++
		if occurrences[c.digit(i)] == 2 {
			repeated++
		} else if occurrences[c.digit(i)] > 3 {
			return false
		}
		product = 2 * ((c.digit(i)+product+9)%10 + 1) % 11
	}
	return c.digit(0) != 0 && repeated == 1 && (11-product)%10 == c.digit(10)
}

// validGermanSocialSecurity checks an area, a birth date, an initial, a serial number and a check digit.
func validGermanSocialSecurity(c code) bool {
	initial := int(c.chars[8]-'A') + 1
	digits := [...]int{
		c.digit(0), c.digit(1), c.digit(2), c.digit(3), c.digit(4), c.digit(5), c.digit(6), c.digit(7),
		initial / 10, initial % 10,
		c.digit(9), c.digit(10),
	}
	sum := 0
	for i, weight := range [...]int{2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1} {
		sum += weight*digits[i]/10 + weight*digits[i]%10
	}
	return c.number(4, 6) <= 12 && sum%10 == c.digit(11)
}

func validNINO(c code) bool {
	switch string(c.chars[:2]) {
	case "BG", "GB", "KN", "NK", "NT", "TN", "ZZ":
		return false
	}
	return strings.IndexByte("DFIQUV", c.chars[0]) < 0 && strings.IndexByte("DFIOQUV", c.chars[1]) < 0 &&
		c.chars[8] <= 'D'
}

func validNIR(c code) bool {
	// Corsica's departments 2A and 2B count as 19 and 18.
	if char := c.chars[6]; c.chars[5] == '2' && (char == 'A' || char == 'B') {
		c.chars[5], c.chars[6] = '1', '9'-(char-'A')
	}
	return (c.digit(0) == 1 || c.digit(0) == 2) && c.number(3, 5) != 0 && is(c.chars[6], digit) &&
		97-c.number(0, 13)%97 == c.number(13, 15)
}

// validDNI also takes a foreigner's NIE, which begins with X, Y or Z for 0, 1 or 2.
func validDNI(c code) bool {
	if c.chars[0] >= 'X' {
		c.chars[0] -= 'X' - '0'
	}
	return is(c.chars[0], digit) && c.chars[8] == "TRWAGMYFPDXBNJZSQVHLCKE"[c.number(0, 8)%23]
}

func validFiscalCode(c code) bool {
	const atOddPlaces = "BAFHJNPRTVCESULDGIMOQKWZYX"
	sum := 0
	for i, char := range c.chars[:15] {
		isDigitPlace := i == 6 || i == 7 || i == 9 || i == 10 || i >= 12
		if is(char, digit) {
			char += 'A' - '0'
		} else if isDigitPlace && strings.IndexByte("LMNPQRSTUV", char) < 0 {
			return false // only these letters stand in for digits
		}
		if i%2 == 0 {
			char = atOddPlaces[char-'A']
		}
		sum += int(char - 'A')
	}
	return strings.IndexByte("ABCDEHLMPRST", c.chars[8]) >= 0 && int(c.chars[15]-'A') == sum%26
}

func validBSN(c code) bool {
	sum := -c.digit(c.length - 1)
	for i := range c.length - 1 {
		sum += (c.length - i) * c.digit(i)
	}
	return sum > 0 && sum%11 == 0
}
