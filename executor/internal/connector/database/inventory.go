package database

// Inventory is what a database says about itself. It holds no value from any row.
type Inventory struct {
	Address
	// Relations are in the order of their schemas and names. The server's own schemas are left out.
	Relations []Relation
	// Notes say what the user's privileges have kept out of the inventory.
	Notes []string
}

// Relation is a table or a view. In MySQL, its Schema is the database.
type Relation struct {
	Schema, Name string
	Kind         RelationKind
	Comment      string
	// Owner is the role that owns the relation. MySQL has none.
	Owner       string
	Columns     []Column
	PrimaryKey  []string
	ForeignKeys []ForeignKey
	// Readable is set if the user may select from the relation.
	Readable bool
	// Definition is a view's query in the server's dialect, or "" if the server withholds it. In PostgreSQL, it names
	// every relation with its schema.
	Definition string
	// Reads lists the relations that the server records as a view's inputs.
	Reads []RelationName
}

// RelationKind tells tables from views.
type RelationKind string

// The kinds of relation. A partitioned table and a foreign table are tables, and a partition is left out.
const (
	Table            RelationKind = "table"
	View             RelationKind = "view"
	MaterializedView RelationKind = "materialized view"
)

// RelationName names a relation of the same server.
type RelationName struct{ Schema, Name string }

// Column is a column of a Relation.
type Column struct {
	Name string
	// ServerType is the type as the server spells it, and Type is the one that a load gives the column.
	ServerType, Type string
	Comment          string
	NotNull          bool
}

// ForeignKey pairs some columns with those that they reference, in order.
type ForeignKey struct {
	Columns    []string
	References RelationName
	Referenced []string
}
