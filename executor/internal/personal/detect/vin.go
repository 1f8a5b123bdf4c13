package detect

import "strings"

// uncheckedMakers are common European manufacturers' codes. Their numbers need no check digit.
const uncheckedMakers = "WVW WVG WV1 WV2 WAU WUA TRU WBA WBS WBY WMW WDB WDC WDD WDF W1K W1N W1V WME WP0 " +
	"WP1 W0L W0V WF0 " +
	"VF1 VF3 VF7 VR3 VR7 VSS TMB UU1 ZFA ZAR ZFF YV1 SAL SAJ SJN SB1 VNK TMA U5Y"

// vinValues holds what the letters A to Z count as.
const vinValues = "12345678-12345-7-923456789"

func shapedLikeVIN(c code) bool {
	var some class
	for _, char := range c.chars[:c.length] {
		if char == 'I' || char == 'O' || char == 'Q' {
			return false
		}
		some |= classes[char]
	}
	return some&upper != 0 && some&digit != 0
}

func validVIN(c code) bool {
	if !shapedLikeVIN(c) {
		return false
	}
	sum := 0
	for i, weight := range [...]int{8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2} {
		char := c.chars[i]
		if is(char, upper) {
			char = vinValues[char-'A']
		}
		sum += weight * int(char-'0')
	}
	return c.chars[8] == "0123456789X"[sum%11] || strings.Contains(uncheckedMakers, string(c.chars[:3]))
}
