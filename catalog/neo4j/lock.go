package neo4j

// Neo4j is read-committed, and a reader can even see a commit half applied. So every transaction first takes a
// reader-writer lock, which is the lock on the entry 0 in the unique index on _Catalog.gate.
const (
	// MERGE holds a shared lock on the entry that it finds. It writes nothing.
	readLock = "MERGE (c:_Catalog {gate: 0}) WITH count(c) AS locked\n"
	// Giving the property a value locks that value's entry exclusively. The node is found by its label,
	// since two writers that came through the index would each wait for the other's shared lock.
	writeLock = "MATCH (c:_Catalog) SET c.gate = 1 WITH c SET c.gate = 0 WITH c\n"
)
