package detect

// issuers are the ranges of a card's first four digits, with the lengths that each has.
var issuers = []struct {
	from, to          int64
	shortest, longest int
}{
	{1800, 1800, 15, 15}, {2131, 2131, 15, 15}, {3528, 3589, 16, 19}, // JCB
	{1946, 1946, 16, 19},                       // GPN
	{2200, 2205, 16, 19},                       // Mir, BORICA
	{2221, 2720, 16, 16},                       // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{3000, 3059, 14, 19}, {3095, 3095, 14, 19}, {3600, 3699, 14, 19}, {3800, 3999, 14, 19}, // Diners Club
	{3100, 3199, 19, 19},                       // China T-Union
	{3500, 3599, 16, 16},                       // RuPay, LankaPay
	{4000, 4999, 16, 16}, {4000, 4999, 18, 19}, // Visa
	{5100, 5599, 16, 16},                       // Mastercard
	{5000, 5099, 14, 19}, {5600, 6999, 14, 19}, // Maestro, Discover, UnionPay, RuPay, Elo, Verve, Dankort
	{8100, 8299, 16, 19},                                             // UnionPay, RuPay
	{8600, 8600, 16, 16}, {9704, 9704, 16, 19}, {9792, 9792, 16, 16}, // Uzcard, Napas, Troy
	{9860, 9860, 16, 16}, // Humo
}

// hasIssuer reports whether a card number's prefix and length belong to a known issuer.
func hasIssuer(c code) bool {
	prefix := c.number(0, 4)
	if prefix < issuers[0].from { // a quick exit for Unix times
		return false
	}
	for _, issuer := range issuers {
		if prefix >= issuer.from && prefix <= issuer.to && c.length >= issuer.shortest && c.length <= issuer.longest {
			return true
		}
	}
	return false
}

func luhn(c code) bool {
	sum := 0
	for i := range c.length {
		n := c.digit(c.length - 1 - i)
		if i%2 == 1 {
			n = 2*n%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0 && sum > 0
}

func validCard(c code) bool { return hasIssuer(c) && luhn(c) }
