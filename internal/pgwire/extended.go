package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// ofStatement is what Describe and Close have for a prepared statement. Anything else means a portal.
const ofStatement = 'S'

func (c *conn) handleExtended(ctx context.Context, message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.parse(ctx, m)
	case *pgproto3.Bind:
		return c.bind(ctx, m)
	case *pgproto3.Describe:
		if m.ObjectType == ofStatement {
			return c.describeStatement(ctx, statement.CutName(m.Name))
		}
		p, err := c.usablePortal(m.Name)
		if err != nil {
			return err
		}
		return c.describePortal(ctx, p)
	case *pgproto3.Execute:
		p, err := c.usablePortal(m.Portal)
		if err != nil {
			return err
		}
		return c.execute(ctx, p, int64(max(0, int32(m.MaxRows))))
	case *pgproto3.Close:
		if m.ObjectType == ofStatement {
			c.closeStatement(statement.CutName(m.Name))
		} else {
			c.closePortal(statement.CutName(m.Name))
		}
		c.send(&pgproto3.CloseComplete{})
		return nil
	}
	return sqlstate.ProtocolViolation.Errorf("a message came that is only for signing in; send a query")
}

func (c *conn) parse(ctx context.Context, m *pgproto3.Parse) error {
	name := statement.CutName(m.Name)
	c.closeStatement("")
	statements, err := c.parseSQL(m.Query)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sqlstate.Syntax.Errorf("a prepared statement cannot have several statements; prepare each by itself")
	}
	if err := c.checkTransaction(statements[0]); err != nil {
		return err
	}
	if write, ok := statements[0].(statement.Write); ok {
		return c.refuseWrite(ctx, write)
	}
	s, err := c.newPrepared(statements[0], len(m.Query), m.ParameterOIDs)
	if err != nil {
		return err
	}
	if err := c.addStatement(name, s); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(ctx context.Context, m *pgproto3.Bind) error {
	s, err := c.usableStatement(statement.CutName(m.PreparedStatement))
	if err != nil {
		return err
	}
	if len(m.Parameters) != len(s.parameters) {
		return sqlstate.ProtocolViolation.Errorf(
			"the statement has %d parameters, but %d were sent; send one value for each",
			len(s.parameters), len(m.Parameters))
	}
	if err := formats(m.ParameterFormatCodes).check(len(s.parameters)); err != nil {
		return err
	}
	if err := c.inferParameters(ctx, s); err != nil {
		return err
	}
	p := &portal{
		statement: s.statement,
		sql:       s.sql,
		formats:   slices.Clone(m.ResultFormatCodes),
		described: s.columns,
		size:      s.size,
	}
	if len(s.parameters) > 0 {
		if p.sql, err = c.fillValues(ctx, s, m); err != nil {
			return err
		}
		p.size += len(p.sql)
	}
	if m.DestinationPortal == "" {
		c.closePortal("")
	}
	if err := c.addPortal(statement.CutName(m.DestinationPortal), p); err != nil {
		return err
	}
	c.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describeStatement(ctx context.Context, name string) error {
	s, err := c.usableStatement(name)
	if err != nil {
		return err
	}
	if err := c.inferParameters(ctx, s); err != nil {
		return err
	}
	columns, err := c.inferColumns(ctx, s)
	if err != nil {
		return err
	}
	if err := c.storeColumns(name, columns); err != nil {
		return err
	}
	oids := make([]uint32, len(s.parameters))
	for i, parameter := range s.parameters {
		oids[i] = parameter.oid()
	}
	c.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	if returnsRows(s.statement) {
		c.send(rowDescription(columns, nil))
	} else {
		c.send(&pgproto3.NoData{})
	}
	return nil
}

// describePortal starts the portal's query, since the client is about to ask for its rows.
func (c *conn) describePortal(ctx context.Context, p *portal) error {
	if !returnsRows(p.statement) {
		c.send(&pgproto3.NoData{})
		return nil
	}
	if err := c.open(ctx, p); err != nil {
		return err
	}
	c.send(rowDescription(p.columns, p.formats))
	return nil
}
