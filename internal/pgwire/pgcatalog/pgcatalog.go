// Package pgcatalog makes PostgreSQL's pg_catalog and information_schema for one reader, as a script for DuckDB.
//
// DuckDB has schemas of these names, which describe the engine and cannot be replaced. So the script's have other
// names, which Relation and Function give.
package pgcatalog

import (
	"cmp"
	_ "embed"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/pgwire/values"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Database is the name of the one database.
const Database = "sluice"

// AnyZone is the schema that stands for every zone in a search path. It is the one that clients expect there.
const AnyZone = "public"

// SystemSchemas are the schemas that the script makes.
var SystemSchemas = []string{"pg_catalog", "information_schema"}

var (
	//go:embed facts.sql
	factsSQL string
	//go:embed functions.sql
	functionsSQL string
	//go:embed pg_catalog.sql
	catalogSQL string
	//go:embed information_schema.sql
	informationSQL string

	engineSchemas = map[string]string{"pg_catalog": "postgres", "information_schema": "information"}
	relations     = created(`(?:TABLE|VIEW) (\w+\.\w+)`, catalogSQL+informationSQL)
	functions     = created(`MACRO postgres\.(\w+)`, functionsSQL)
)

func created(pattern, script string) (names []string) {
	for _, match := range regexp.MustCompile(`(?m)^CREATE `+pattern).FindAllStringSubmatch(script, -1) {
		names = append(names, match[1])
	}
	return names
}

// Relation returns the engine's name for a relation of a system schema, or "" if the script does not make it.
func Relation(schema, name string) string {
	if relation := engineSchemas[schema] + "." + name; slices.Contains(relations, relation) {
		return relation
	}
	return ""
}

// HasFunction reports whether the script makes a function.
func HasFunction(name string) bool { return slices.Contains(functions, name) }

// Function returns the engine's name for a function that the script makes.
func Function(name string) string { return "postgres." + name }

// Find returns the zone in which a search path finds a table. With AnyZone, there may be several.
func Find(name string, path []string, tables []contract.ReadableTable) []string {
	var zones []string
	for _, table := range tables {
		if table.Name == name {
			zones = append(zones, table.Zone)
		}
	}
	return firstInPath(zones, path)
}

func firstInPath(zones, path []string) []string {
	for _, schema := range path {
		if slices.Contains(zones, schema) {
			return []string{schema}
		}
		if schema == AnyZone && len(zones) > 0 {
			return zones
		}
	}
	return nil
}

// Setup returns the script for a user who may query these tables.
func Setup(user string, searchPath []string, tables []contract.ReadableTable) string {
	f := facts{rows: map[string][]string{}, taken: map[uint32]bool{}}
	f.add("reader", user)
	f.addTypes()
	f.addSystemRelations()
	f.addTables(tables, searchPath)
	var script strings.Builder
	script.WriteString(factsSQL)
	for _, table := range slices.Sorted(maps.Keys(f.rows)) {
		fmt.Fprintf(&script, "INSERT INTO facts.%s VALUES\n%s;\n", table, strings.Join(f.rows[table], ",\n"))
	}
	script.WriteString(functionsSQL + catalogSQL + informationSQL)
	return script.String()
}

// facts collects the rows of the tables in facts.sql.
type facts struct {
	rows  map[string][]string
	taken map[uint32]bool
}

// add adds a row. An empty string is NULL.
func (f facts) add(table string, row ...any) {
	literals := make([]string, len(row))
	for i, value := range row {
		switch text, isText := value.(string); {
		case !isText:
			literals[i] = fmt.Sprint(value)
		case text == "":
			literals[i] = "NULL"
		default:
			literals[i] = sqltext.String(strings.ReplaceAll(text, "\x00", ""))
		}
	}
	f.rows[table] = append(f.rows[table], "("+strings.Join(literals, ", ")+")")
}

// newOID derives an OID from a name. Clients look a table up and then ask by its OID, so that must not change when
// other tables come and go.
func (f facts) newOID(name string) uint32 {
	const firstOfUsers = 16384
	hash := fnv.New32a()
	for {
		_, _ = hash.Write([]byte(name))
		oid := firstOfUsers + hash.Sum32()%(math.MaxInt32-firstOfUsers)
		if !f.taken[oid] {
			f.taken[oid] = true
			return oid
		}
	}
}

func (f facts) addTypes() {
	for _, s := range values.Scalars {
		f.add("types", s.OID, s.Name, s.SQLName, s.Size, s.Category, 0, s.ArrayOID)
		f.add("types", s.ArrayOID, "_"+s.Name, s.SQLName+"[]", -1, "A", s.OID, 0)
	}
}

// fixedOIDs are those of PostgreSQL's that the script refers to.
var fixedOIDs = map[string]uint32{"pg_class": 1259, "pg_namespace": 2615}

func (f facts) addSystemRelations() {
	for _, relation := range relations {
		if name, ok := strings.CutPrefix(relation, engineSchemas["pg_catalog"]+"."); ok {
			oid := cmp.Or(fixedOIDs[name], f.newOID(name))
			f.add("system_relations", oid, name)
		}
	}
}

func (f facts) addTables(tables []contract.ReadableTable, searchPath []string) {
	zoneOIDs, zonesByName := map[string]uint32{}, map[string][]string{}
	for _, table := range tables {
		zonesByName[table.Name] = append(zonesByName[table.Name], table.Zone)
		if zoneOIDs[table.Zone] == 0 {
			zoneOIDs[table.Zone] = f.newOID(table.Zone)
			f.add("zones", zoneOIDs[table.Zone], table.Zone)
		}
	}
	for _, table := range tables {
		oid := f.newOID(table.Zone + "." + table.Name)
		visible := slices.Contains(firstInPath(zonesByName[table.Name], searchPath), table.Zone)
		f.add("tables", oid, zoneOIDs[table.Zone], table.Zone, table.Name, table.IsView, visible, table.Description)
		for i, column := range table.Columns {
			t := values.Of(column.Type)
			f.add("columns", oid, i+1, column.Name, t.TypeOID(), t.Modifier(), column.Description)
		}
	}
}
