package propose

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// longestKey is the longest key that YAML allows without a question mark before it.
const longestKey = 1000

var (
	plainKey    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reservedKey = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// Block writes proposals as a source's `columns`, with the reasons as comments.
func Block(proposals []Proposal) string {
	var block strings.Builder
	block.WriteString("columns:\n")
	for _, p := range proposals {
		key, value := p.Name, string(p.Class)
		if !plainKey.MatchString(key) || reservedKey.MatchString(key) {
			key = strconv.Quote(key) // YAML knows all of Go's escapes
		}
		if len(key) > longestKey {
			key = "? " + key + "\n  "
		}
		if p.Subject != "" {
			value = fmt.Sprintf("{class: %s, subject: %s}", p.Class, p.Subject)
		}
		fmt.Fprintf(&block, "  %-40s # %s\n", key+": "+value, p.Reason)
	}
	return block.String()
}
