package lineage

import (
	"crypto/md5"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// HashDomain is added to a column's Domains when its values become hash keys.
const HashDomain = "\x01hash"

const hashPrefix = "sluice hash key:"

// HashKey returns SQL for a Data Vault's hash key of some columns. The hash key of a single column identifies whatever
// the column does, and the tracer recognizes it.
func HashKey(columns ...string) string {
	texts := make([]string, len(columns))
	for i, name := range columns {
		texts[i] = "CAST(" + sqltext.Name(name) + " AS VARCHAR)"
	}
	return "CAST(md5(" + sqltext.String(hashPrefix) + " || " + strings.Join(texts, " || chr(31) || ") + ") AS UUID)"
}

// HashKeyOf returns the hash key of one value's text.
func HashKeyOf(text string) string { return uuid.UUID(md5.Sum([]byte(hashPrefix + text))).String() }

// hashKey returns the value of an expression that is the hash key of an unchanged column, or else nil.
func (t *tracer) hashKey(n node, row []*value) *value {
	// argument returns the ith argument if n calls the function with count arguments, and otherwise nil.
	argument := func(n node, function string, count, i int) node {
		if children := n.nodes("children"); len(children) == count && n.function() == function {
			return children[i]
		}
		return nil
	}
	text := argument(argument(n, "__cast", 1, 0), "md5", 1, 0)
	if n.child("return_type").text("id") != "UUID" ||
		argument(text, "||", 2, 0).child("value").text("value") != hashPrefix {
		return nil
	}
	key := argument(text, "||", 2, 1)
	if uncast := argument(key, "__cast", 1, 0); uncast != nil && key.child("return_type").text("id") == "VARCHAR" {
		key = uncast
	}
	v := t.expression(key, row)
	hashed := combine(v)
	for _, id := range v.copies {
		o := t.origins[id]
		if o.hashed {
			return nil
		}
		o.hashed = true
		hashed.copies = hashed.copies.with(t.newOrigin(o))
	}
	return hashed
}

// copies returns the columns that a value is a copy of, and whether it is their hash key. A mix of plain and hashed
// values counts as no copy.
func (t *tracer) copies(v *value) (refs []Ref, hashed bool) {
	switch len(v.copies.where(func(id int) bool { return t.origins[id].hashed })) {
	case 0:
		return t.refs(v.copies), false
	case len(v.copies):
		return t.refs(v.copies), true
	}
	return nil, false
}
