package definition

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

const maxShown = 10

type problem struct {
	at      Position
	message string
}

// problems collects what is wrong with a definition, so that one attempt shows it all.
type problems struct {
	found []problem
	// invisible holds the invisible characters, which are shown as likely causes if there is a problem.
	invisible []problem
	// notes are warnings about what is allowed but probably not meant.
	notes []string
}

func (p *problems) add(at Position, format string, args ...any) {
	p.found = append(p.found, problem{at, fmt.Sprintf(format, args...)})
}

func (p *problems) note(at Position, format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf("%s: %s", at, fmt.Sprintf(format, args...)))
}

func (p *problems) err() error {
	if len(p.found) == 0 {
		return nil
	}
	slices.SortFunc(p.found, func(a, b problem) int {
		return cmp.Or(
			cmp.Compare(a.at.File, b.at.File),
			cmp.Compare(a.at.Line, b.at.Line),
			cmp.Compare(a.message, b.message),
		)
	})
	// A mistake under an anchor is found once for each alias.
	found := slices.Concat(p.likelyInvisible(), slices.Compact(p.found))
	var lines []string
	for _, problem := range found[:min(len(found), maxShown)] {
		lines = append(lines, fmt.Sprintf("%s: %s", problem.at, problem.message))
	}
	if len(found) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(found)-maxShown))
	}
	return fault.Invalidf("%s", strings.Join(lines, "\n"))
}

// suggestChoice returns the end of a message about an unknown name: the name that was probably meant, or else a list of
// the choices.
func suggestChoice(name string, choices []string) string {
	if hint := suggest.Hint(name, choices); hint != "" {
		return hint
	}
	const most = 20
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	return "; use one of: " + strings.Join(choices, ", ")
}

// declarations finds names that are declared twice, without regard to case.
type declarations map[string]Position

func (d declarations) add(p *problems, what, name string, at Position) {
	folded := strings.ToLower(name)
	if first, taken := d[folded]; taken {
		p.add(at, "%s %q is already declared at %s (case is ignored); rename or remove one", what, name, first)
		return
	}
	d[folded] = at
}
