package pgwire

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
)

const maxSavepoints = 1000

// transaction is what is left of one where nothing is written: its time, its versions, and the settings to go back to.
type transaction struct {
	// began is zero between transactions.
	began time.Time
	// explicit is set by BEGIN. Any other transaction ends with its simple query, or at Sync.
	explicit, failed, queried bool
	snapshot                  *catalog.Snapshot
	// kept has the settings that a commit leaves, which are all but those of SET LOCAL.
	kept settings
	// savepoints begin with the transaction's own start.
	savepoints []savepoint
}

type savepoint struct {
	name           string
	settings, kept settings
}

func (tx *transaction) status() byte {
	switch {
	case tx.failed:
		return 'E'
	case tx.explicit:
		return 'T'
	}
	return 'I'
}

func (c *session) startTransaction() {
	if c.tx.began.IsZero() {
		c.settings["transaction_isolation"] = c.settings["default_transaction_isolation"]
		c.tx = transaction{began: time.Now().Truncate(time.Microsecond), kept: maps.Clone(c.settings)}
		c.save("")
	}
}

func (c *session) save(name string) {
	c.tx.savepoints = append(c.tx.savepoints, savepoint{name, maps.Clone(c.settings), maps.Clone(c.tx.kept)})
}

// finish ends the transaction, with its portals.
func (c *session) finish(ctx context.Context, commit bool) {
	c.closePortals(ctx, func(p *portal) bool { return !p.hold })
	if c.tx.snapshot != nil {
		c.tx.snapshot.Close()
	}
	if !c.tx.began.IsZero() && commit {
		c.settings = c.tx.kept
	} else if !c.tx.began.IsZero() {
		c.settings = c.tx.savepoints[0].settings
	}
	c.tx = transaction{}
}

// abort follows an error.
func (c *session) abort(ctx context.Context) {
	if c.tx.failed = true; !c.tx.explicit {
		c.finish(ctx, false)
	}
}

// leavesFailure tells whether a statement is allowed in a transaction that has failed.
func leavesFailure(s *tree.Transaction) bool {
	return s != nil && (s.Kind == "TRANS_STMT_COMMIT" || s.Kind == "TRANS_STMT_ROLLBACK" || s.Kind == "TRANS_STMT_ROLLBACK_TO")
}

func (c *session) control(ctx context.Context, s *tree.Transaction) (tag string, _ error) {
	switch s.Kind {
	case "TRANS_STMT_BEGIN", "TRANS_STMT_START":
		if c.tx.explicit {
			c.warn(sqlstate.ActiveTransaction, "there is already a transaction in progress")
		} else {
			c.tx.explicit, c.tx.queried = true, false
		}
		return map[bool]string{true: "BEGIN", false: "START TRANSACTION"}[s.Kind == "TRANS_STMT_BEGIN"], c.setModes(s.Options, "", true)
	case "TRANS_STMT_COMMIT", "TRANS_STMT_ROLLBACK":
		if !c.tx.explicit {
			c.warn(sqlstate.NoTransaction, "there is no transaction in progress")
		}
		commit, isolation := s.Kind == "TRANS_STMT_COMMIT" && !c.tx.failed, c.settings["transaction_isolation"]
		if c.finish(ctx, commit); s.Chain {
			c.startTransaction()
			c.tx.explicit, c.settings["transaction_isolation"] = true, isolation
		}
		return map[bool]string{true: "COMMIT", false: "ROLLBACK"}[commit], nil
	case "TRANS_STMT_SAVEPOINT", "TRANS_STMT_RELEASE", "TRANS_STMT_ROLLBACK_TO":
		return c.savepoint(s)
	}
	return "", errReadOnly
}

func (c *session) savepoint(s *tree.Transaction) (tag string, _ error) {
	switch {
	case !c.tx.explicit:
		return "", sqlstate.NoTransaction.Errorf("a savepoint can only be used in transaction blocks")
	case s.Kind == "TRANS_STMT_SAVEPOINT" && len(c.tx.savepoints) > maxSavepoints:
		return "", sqlstate.LimitExceeded.Errorf("a transaction has at most %d savepoints", maxSavepoints)
	case s.Kind == "TRANS_STMT_SAVEPOINT":
		c.save(s.Savepoint)
		return "SAVEPOINT", nil
	}
	for at, point := range slices.Backward(c.tx.savepoints) {
		if point.name == s.Savepoint && s.Kind == "TRANS_STMT_RELEASE" {
			c.tx.savepoints = c.tx.savepoints[:at]
			return "RELEASE", nil
		} else if point.name == s.Savepoint {
			c.settings, c.tx.kept = maps.Clone(point.settings), maps.Clone(point.kept)
			c.tx.savepoints, c.tx.failed = c.tx.savepoints[:at+1], false
			return "ROLLBACK", nil
		}
	}
	return "", sqlstate.UnknownSavepoint.Errorf("savepoint %s does not exist", fault.Quote(s.Savepoint))
}

// setModes takes ISOLATION LEVEL, READ ONLY and the like, which the parser names as the settings that they are.
func (c *session) setModes(modes tree.Nodes, prefix string, local bool) error {
	for _, mode := range modes {
		if err := c.change(prefix+mode.DefElem.Defname, mode.DefElem.Arg.Text(), local); err != nil {
			return err
		}
	}
	return nil
}
