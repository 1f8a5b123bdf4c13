package onboard

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
)

// opaqueTypes can hold names and places in which the detector finds nothing.
var opaqueTypes = regexp.MustCompile(`(^|\.)(jsonb?|xml|hstore|tsvector|point|geometry|geography)\b`)

// doubt makes a column unclassified if finding nothing in it proves nothing.
func (c *Column) doubt(stored database.Column, hasValues bool) {
	switch {
	case c.Class != catalog.Public:
	case stored.Type == "BLOB" || opaqueTypes.MatchString(stored.ServerType):
		c.Class, c.Reason = catalog.Unclassified, "its type can hold anything; read some before you call it public"
		c.isDoubtful = true
	case stored.Type == "VARCHAR" && !hasValues:
		c.Class, c.Reason = catalog.Unclassified, "text of which no value was seen"
		c.isDoubtful = true
	}
}

// isPersonalValue is false for a person's key, and for what is restricted only in doubt.
func isPersonalValue(c Column) bool {
	return c.Class.Restricted() && c.Class != catalog.Unclassified && c.Subject == ""
}

// declare fills in the table's source. Keys and links overrule what a column's name and values have suggested.
func (t *table) declare() {
	t.source = Source{Name: t.name, Table: t.FullName().String()}
	for _, c := range t.columns {
		t.source.Columns = append(t.source.Columns, t.withoutGuessedSubject(c))
	}
	for _, key := range t.compositeKeys {
		reason := "joins " + strings.Join(key.Columns, " and ")
		joined := propose.Proposal{Name: key.Name, Class: catalog.Public, Reason: reason}
		t.source.Columns = append(t.source.Columns, Column{Proposal: joined})
	}
	for _, l := range t.declaredLinks() {
		t.declareLink(l)
	}
	t.declareKey()
	for _, key := range t.compositeKeys {
		t.declareParts(key)
	}
	for i, c := range t.source.Columns {
		switch {
		case c.Type == "string":
			t.source.Columns[i].Reason += "; text, since it has a value that its own type would not keep"
		case c.Type != "":
			t.source.Columns[i].Reason += "; all its values fit this type today"
		}
	}
	t.source.Area, t.source.Reason = t.area()
}

func (t *table) declared(column string) *Column {
	i := slices.IndexFunc(t.source.Columns, func(c Column) bool { return c.Name == column })
	return &t.source.Columns[i]
}

// withoutGuessedSubject takes back what was guessed of a key without knowing the other tables.
func (t *table) withoutGuessedSubject(c Column) Column {
	stem, _ := propose.KeyStem(c.Name)
	switch {
	case c.Subject != "" && c.Detected != "":
		c.Reason = c.Detected
	case c.Subject != "" && stem == "", c.isDoubtful && t.isKeyPart(c.Name):
		c.Class, c.Reason = catalog.Public, "a key"
	case c.Subject != "":
		c.Reason = "its name suggests a person's key"
	}
	c.Subject = ""
	return c
}

// declaredLinks returns one link for each column that has any. It prefers the one that says whose the row is.
func (t *table) declaredLinks() []*link {
	byColumn := map[string]*link{}
	toSubjects := slices.DeleteFunc(slices.Clone(t.links), func(l *link) bool { return l.subject() == "" })
	for _, l := range slices.Concat([]*link{t.owner, t.mention}, toSubjects, t.links) {
		if l == nil || t.columnFor(l.columns) == "" || l.to.columnFor(l.referenced) == "" {
			continue
		}
		if column := t.columnFor(l.columns); byColumn[column] == nil {
			byColumn[column] = l
		}
	}
	return slices.DeleteFunc(slices.Clone(t.links), func(l *link) bool { return byColumn[t.columnFor(l.columns)] != l })
}

func (t *table) declareLink(l *link) {
	c := t.declared(t.columnFor(l.columns))
	referenced := l.to.columnFor(l.referenced)
	how := "a foreign key to " + l.to.name
	if l.guessed {
		how = "its name suggests a key of " + l.to.name
	}
	if l == t.copyOf {
		how = "a sample has the same people as " + l.to.name + " for the same keys"
	}
	switch kind := l.subject(); {
	case kind != "":
		c.Class, c.Subject, c.Reason = catalog.Identifier, kind, how
	case c.Class == catalog.Public:
		c.Class, c.Reason = l.to.classOf(referenced), how
	}
	switch {
	case !l.to.loaded:
	case t.wouldMislead(l):
		c.Reason += "; not declared, since it would lead an erasure to the wrong rows"
	default:
		c.References = l.to.name + "." + referenced
	}
}

// wouldMislead reports whether declaring a link would give rows to another person than the proposal does.
func (t *table) wouldMislead(l *link) bool {
	switch {
	case t.ownerKey() == nil:
		return l.leadsToMention() // the rows would be those of whom the other table mentions
	case !slices.Equal(l.columns, t.ownerKey()):
		return l.isReferenced && l.subject() == "" // those who refer to it would be led past this table's person
	}
	return t.isPeople && (l.leadsToPerson() || l.leadsToMention()) // their key would become that of others
}

// classOf returns the class of a referenced column's values, which their copies have too.
func (t *table) classOf(column string) catalog.Class {
	if i := t.position(column); t.loaded && i >= 0 {
		return t.withoutGuessedSubject(t.columns[i]).Class
	}
	return catalog.Public
}

func (t *table) declareKey() {
	name := t.columnFor(t.key)
	if name == "" {
		return
	}
	c := t.declared(name)
	switch {
	case t.isPeople && !slices.Equal(t.key, t.inLake(t.PrimaryKey)):
		c.Class, c.Subject, c.Reason = catalog.Identifier, t.kind, "its name suggests the key of a table of people"
	case t.isPeople:
		c.Class, c.Subject, c.Reason = catalog.Identifier, t.kind, "the key of a table of people"
	case c.Subject+c.References == "" && len(t.PrimaryKey) > 0:
		c.Key = true
		if c.Class == catalog.Public {
			c.Reason = "the primary key"
		}
	}
}

// declareParts makes the parts of a person's composite key identifiers of that person, but for those that the row has
// for another reason, such as its tenant.
func (t *table) declareParts(key database.CompositeKey) {
	whole := t.declared(key.Name)
	if whole.Subject == "" {
		return
	}
	isMention := key.Name != t.ownerColumn()
	for _, name := range key.Columns {
		isShared := isMention && slices.Contains(slices.Concat(t.key, t.ownerKey()), name)
		if isShared || len(t.linksFrom(name)) > 0 {
			continue
		}
		part := t.declared(name)
		part.Class, part.Reason = catalog.Identifier, "a part of "+key.Name
		if isMention {
			part.Of = key.Name
		}
	}
}

// ownerKey returns the columns that say whose a row is, if any do.
func (t *table) ownerKey() []string {
	if t.isPeople {
		return t.key
	}
	if l := cmp.Or(t.owner, t.mention); l != nil {
		return l.columns
	}
	return nil
}

func (t *table) ownerColumn() string { return t.columnFor(t.ownerKey()) }

// hasSeveralPeople reports whether the source must say which of the people in a row it is about.
func (t *table) hasSeveralPeople() bool {
	owner := t.ownerColumn()
	return owner != "" && slices.ContainsFunc(t.declaredLinks(), func(l *link) bool {
		return t.columnFor(l.columns) != owner && (l.leadsToPerson() || l.leadsToMention())
	})
}

// area is open only if the gate is sure to let the table's present rows into an open area.
func (t *table) area() (area catalog.Area, reason string) {
	restricted := slices.IndexFunc(t.source.Columns, func(c Column) bool { return c.Class.Restricted() })
	switch {
	case t.kind != "":
		return catalog.Protected, "each row is about one " + t.kind
	case restricted >= 0:
		c := t.source.Columns[restricted]
		return catalog.Protected, fmt.Sprintf("%s has the class %s", c.Name, c.Class)
	case t.mention != nil:
		return catalog.Protected, t.ownerColumn() + " leads to a person"
	case t.evidence == noRows:
		return catalog.Protected, "in doubt: no row was seen"
	case t.evidence == someRows:
		return catalog.Protected, "in doubt: nothing found in a sample, but there is more"
	}
	return catalog.Open, "nothing found in any row"
}
