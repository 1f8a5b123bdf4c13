package statement

// Begin starts a transaction. Isolation is the level that it asks for, if any.
type Begin struct{ Tag, Isolation string }

// End commits a transaction or rolls it back. With Chain, the next one starts at once.
type End struct{ Commit, Chain bool }

// Savepoint marks a point in a transaction.
type Savepoint struct{ Name string }

// Release forgets a savepoint, and those after it.
type Release struct{ Name string }

// RollbackTo returns to a savepoint.
type RollbackTo struct{ Name string }

func (p *parser) begin(tag string) Statement {
	p.acceptAny("work", "transaction")
	return Begin{Tag: tag, Isolation: p.transactionModes()}
}

// transactionModes returns the isolation level. The other modes make no difference where nothing can be written.
func (p *parser) transactionModes() (isolation string) {
	for len(p.rest) > 0 {
		switch {
		case p.accept("isolation", "level", "serializable"):
			isolation = "serializable"
		case p.accept("isolation", "level"):
			isolation = p.name() + " " + p.name()
		case p.accept("read", "only"), p.accept("read", "write"):
		case p.accept("deferrable"), p.accept("not", "deferrable"), p.accept(","):
		default:
			p.unexpected()
		}
	}
	return isolation
}

func (p *parser) end(commit bool) Statement {
	p.acceptAny("work", "transaction")
	if !commit && p.accept("to") {
		p.accept("savepoint")
		return RollbackTo{Name: p.name()}
	}
	p.accept("and", "no", "chain")
	return End{Commit: commit, Chain: p.accept("and", "chain")}
}
