package pgwire

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// Limits on what one connection keeps.
const (
	maxStatements    = 5000
	maxPreparedBytes = 8 << 20
	maxPortals       = 64
)

// statement is one that has been prepared.
type statement struct {
	*tree.Statement
	size int
	// paramTypes has nil for each that is still to be inferred.
	paramTypes []*types.Type
	// columns is set once the client has been told them.
	columns []types.Column
}

// query is the SELECT in the statement, if it has one.
func (s *statement) query() *tree.Select {
	switch {
	case s.Declare != nil:
		return s.Declare.Query.SelectStmt
	case s.Copy != nil:
		return copyQuery(s.Copy)
	}
	return s.Select
}

func (c *session) extended(ctx context.Context, message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.prepare(ctx, m)
	case *pgproto3.Bind:
		return c.bind(ctx, m)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return c.describeStatement(ctx, m.Name)
		}
		return c.describePortal(ctx, m.Name)
	case *pgproto3.Execute:
		p, err := c.portal(m.Portal)
		if err != nil {
			return err
		}
		return c.execute(ctx, p, int64(m.MaxRows))
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			c.forget(m.Name)
		} else {
			c.closePortal(ctx, m.Name)
		}
		c.send(&pgproto3.CloseComplete{})
		return nil
	}
	return sqlstate.ProtocolViolation.Errorf("a message of type %T was not expected", message)
}

func (c *session) forget(name string) {
	if s := c.statements[name]; s != nil {
		c.preparedBytes -= s.size
	}
	delete(c.statements, name)
}

func (c *session) prepare(ctx context.Context, m *pgproto3.Parse) error {
	if m.Name != "" && c.statements[m.Name] != nil {
		return sqlstate.DuplicateStatement.Errorf("prepared statement %s already exists", fault.Quote(m.Name))
	}
	c.forget(m.Name)
	s := &statement{Statement: &tree.Statement{}, size: len(m.Name) + len(m.Query) + 8*len(m.ParameterOIDs)}
	if len(c.statements) >= maxStatements || c.preparedBytes+s.size > maxPreparedBytes {
		return sqlstate.LimitExceeded.Errorf("a connection has at most %d prepared statements, of %d bytes in all",
			maxStatements, maxPreparedBytes)
	}
	switch parsed, err := c.parse(ctx, m.Query); {
	case err != nil:
		return err
	case len(parsed) > 1:
		return sqlstate.Syntax.Errorf("cannot insert multiple commands into a prepared statement")
	case len(parsed) == 1:
		s.Statement = parsed[0]
	}
	if err := c.admit(ctx, s); err != nil {
		return err
	}
	for _, oid := range m.ParameterOIDs {
		typ := types.ByOID(oid)
		if typ == nil && oid != 0 {
			return sqlstate.NotSupported.Errorf("a parameter of the type with OID %d is not supported", oid)
		} else if typ == types.Unknown {
			typ = nil
		}
		s.paramTypes = append(s.paramTypes, typ)
	}
	c.statements[m.Name], c.preparedBytes = s, c.preparedBytes+s.size
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *session) statement(name string) (*statement, error) {
	if c.statements[name] == nil {
		return nil, sqlstate.UnknownStatement.Errorf("prepared statement %s does not exist", fault.Quote(name))
	}
	return c.statements[name], nil
}

// analyze finds the types of a statement's parameters and columns, with the checks of a query, and reads no row.
func (c *session) analyze(ctx context.Context, s *statement) (columns []types.Column, _ error) {
	if err := c.admit(ctx, s); err != nil || s.query() == nil {
		return c.utilityColumns(s), err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	work := func(r *gate.Request) error {
		if err := c.authenticate(ctx, r); err != nil {
			return err
		}
		plan, err := c.translate(ctx, r, &portal{statement: s, unbound: true})
		if err == nil && !slices.Equal(s.paramTypes, plan.ParamTypes) {
			// A parameter may be used before the place that gives it its type.
			s.paramTypes = plan.ParamTypes
			plan, err = c.translate(ctx, r, &portal{statement: s, unbound: true})
		}
		if err != nil {
			return err
		}
		columns = plan.Columns
		return c.approve(ctx, r, plan)
	}
	err := c.request(ctx, "pg-describe", func(r *gate.Request) error { return c.interruptibly(cancel, func() error { return work(r) }) })
	if s.Select == nil {
		return nil, err
	}
	return columns, err
}

func (c *session) describeStatement(ctx context.Context, name string) error {
	s, err := c.statement(name)
	if err != nil {
		return err
	}
	if s.columns, err = c.analyze(ctx, s); err != nil {
		return err
	}
	params := &pgproto3.ParameterDescription{}
	for _, typ := range s.paramTypes {
		if typ == nil {
			typ = types.Text
		}
		params.ParameterOIDs = append(params.ParameterOIDs, typ.OID)
	}
	c.send(params, rowDescription(s.columns, nil))
	return nil
}

// formats are those of a Bind message: none for all text, one for all, or one for each.
type formats []int16

func (f formats) binary(i int) bool {
	return len(f) == 1 && f[0] == 1 || len(f) > 1 && i < len(f) && f[i] == 1
}

func (f formats) check(count int) error {
	if len(f) > 1 && len(f) != count || slices.ContainsFunc(f, func(code int16) bool { return code != 0 && code != 1 }) {
		return sqlstate.ProtocolViolation.Errorf("the formats %v do not fit %d values", []int16(f), count)
	}
	return nil
}

func (c *session) bind(ctx context.Context, m *pgproto3.Bind) error {
	s, err := c.statement(m.PreparedStatement)
	if err != nil {
		return err
	}
	given := formats(m.ParameterFormatCodes)
	if err := given.check(len(m.Parameters)); err != nil {
		return err
	}
	if len(m.Parameters) < len(s.paramTypes) {
		return sqlstate.ProtocolViolation.Errorf("%d parameters were given, and the statement has %d", len(m.Parameters), len(s.paramTypes))
	}
	p := &portal{statement: s, formats: slices.Clone(m.ResultFormatCodes), params: make([]*string, len(m.Parameters))}
	for i, data := range m.Parameters {
		if data == nil {
			continue
		}
		text := string(data)
		if given.binary(i) {
			if text, err = c.fromBinary(ctx, s, i, data); err != nil {
				return err
			}
		}
		if !utf8.ValidString(text) {
			return sqlstate.NotInRepertoire.Errorf("parameter $%d is not valid UTF-8", i+1)
		}
		p.params[i] = &text
	}
	if err := c.addPortal(ctx, m.DestinationPortal, p); err != nil {
		return err
	}
	c.send(&pgproto3.BindComplete{})
	return nil
}

func (c *session) fromBinary(ctx context.Context, s *statement, i int, data []byte) (string, error) {
	typed := func() bool { return i < len(s.paramTypes) && s.paramTypes[i] != nil }
	if !typed() {
		if _, err := c.analyze(ctx, s); err != nil {
			return "", err
		}
	}
	if !typed() {
		return "", sqlstate.ProtocolViolation.Errorf("the statement has no parameter $%d", i+1)
	}
	return s.paramTypes[i].FromBinary(data)
}

func (c *session) describePortal(ctx context.Context, name string) error {
	p, err := c.portal(name)
	if err != nil {
		return err
	}
	if err := c.admit(ctx, p.statement); err != nil {
		return err
	}
	if p.Select != nil && p.columns == nil {
		if err := c.work(ctx, p, func() error { return c.plan(p) }); err != nil {
			return err
		}
	} else if p.Select == nil {
		p.columns = c.utilityColumns(p.statement)
	}
	c.send(rowDescription(p.columns, p.formats))
	return nil
}

func rowDescription(columns []types.Column, f formats) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	description := &pgproto3.RowDescription{}
	for i, c := range columns {
		field := pgproto3.FieldDescription{Name: []byte(c.Name), DataTypeOID: c.Type.OID, DataTypeSize: c.Type.Size, TypeModifier: c.Modifier}
		if f.binary(i) {
			field.Format = 1
		}
		description.Fields = append(description.Fields, field)
	}
	return description
}
