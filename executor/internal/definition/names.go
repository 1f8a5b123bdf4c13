package definition

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/internal/fault"
)

// maxNameBytes leaves room for "zone.table" within the 255 bytes of a file name.
const maxNameBytes = 120

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pM0-9_]*$`)
	sourceName = regexp.MustCompile(`^[\pL0-9_][\pL\pM0-9_-]*$`)
)

// TableName checks a name of the form "zone.table" and returns it in lower case.
func (p *Project) TableName(text string) (string, error) {
	name := strings.ToLower(text)
	zone, table, qualified := strings.Cut(name, ".")
	if !qualified || zone == "" || table == "" {
		return "", fault.Invalidf("%q is not a table's full name; write ZONE.TABLE, where the zone is one of: %s",
			text, strings.Join(p.zoneNames(), ", "))
	}
	if err := p.checkZone(zone); err != nil {
		return "", err
	}
	if err := checkIdentifier("table", table); err != nil {
		return "", err
	}
	return name, nil
}

func (p *Project) checkZone(name string) error {
	if _, known := p.Zone(name); !known {
		return fault.Invalidf("unknown zone %q%s", name, suggestChoice(name, p.zoneNames()))
	}
	return nil
}

func (p *Project) zoneNames() []string {
	names := make([]string, len(p.Zones))
	for i, zone := range p.Zones {
		names[i] = zone.Name
	}
	return names
}

// checkIdentifier accepts names that are safe as folder names.
func checkIdentifier(what, name string) error {
	if !identifier.MatchString(name) {
		return fault.Invalidf(
			"%q is not a valid %s name; use letters, digits and _, and do not start with a digit",
			name,
			what,
		)
	}
	return checkLabel(what, name)
}

// checkLabel accepts names that fit on a line of output.
func checkLabel(what, name string) error {
	if len(name) > maxNameBytes {
		return fault.Invalidf("the %s name %.30q... is too long; shorten it to %d bytes", what, name, maxNameBytes)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Invalidf(
			"the %s name %q contains a line break or another control character; remove it",
			what,
			name,
		)
	}
	return nil
}
