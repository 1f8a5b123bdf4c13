package propose

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/yamltext"
)

// Block writes proposals as a source's `columns`, with the reasons as comments.
func Block(proposals []Proposal) string {
	var block strings.Builder
	block.WriteString("columns:\n")
	for _, p := range proposals {
		value := string(p.Class)
		if p.Subject != "" {
			value = fmt.Sprintf("{class: %s, subject: %s}", p.Class, p.Subject)
		}
		block.WriteString(yamltext.Entry("  ", p.Name, value, p.Reason))
	}
	return block.String()
}
