package definition

import "strings"

// IsCalled reports whether a user's name for a step means this one: its name, PIPELINE/NAME, or its table. The name of
// an entry with several outputs means each of them.
func (s *Step) IsCalled(name string) bool {
	entry := strings.TrimSuffix(s.Name, " to "+s.To)
	unqualified := strings.TrimPrefix(name, s.Pipeline+"/")
	return name == s.Name || unqualified == s.Name || unqualified == entry || strings.EqualFold(unqualified, s.To)
}
