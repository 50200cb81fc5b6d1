package pgwire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
)

var (
	errCanceled = sqlstate.Canceled.Errorf("canceling statement due to user request")
	errTimeout  = sqlstate.Canceled.Errorf("canceling statement due to statement timeout")
	errHungUp   = sqlstate.Canceled.Errorf("the client has hung up")
)

// codes gives each of the library's kinds of error, by its HTTP status, a SQLSTATE.
var codes = map[int]sqlstate.Code{
	http.StatusUnprocessableEntity:   sqlstate.DataException,
	http.StatusNotFound:              sqlstate.UndefinedTable,
	http.StatusForbidden:             sqlstate.InsufficientPrivilege,
	http.StatusConflict:              sqlstate.WrongState,
	http.StatusRequestEntityTooLarge: sqlstate.LimitExceeded,
	http.StatusTooManyRequests:       sqlstate.InsufficientResources,
	http.StatusServiceUnavailable:    sqlstate.SystemError,
}

// causes narrow a code by the words of its message, which are all that an engine's error keeps. The first match wins.
var causes = []struct {
	within, code sqlstate.Code
	words        []string
}{
	{sqlstate.LimitExceeded, sqlstate.Canceled, []string{"passed its time limit"}},
	{sqlstate.WrongState, sqlstate.SerializationFailure, []string{"snapshot", "columns that the query was written for"}},
	{sqlstate.DataException, sqlstate.NotSupported, []string{"no snapshot can hold"}},
	{sqlstate.DataException, sqlstate.DivisionByZero, []string{"division by zero"}},
	{sqlstate.DataException, sqlstate.Grouping, []string{"group by", "aggregate function", "contain aggregates"}},
	{sqlstate.DataException, sqlstate.Cardinality, []string{"more than one row"}},
	{sqlstate.DataException, sqlstate.OutOfRange, []string{"overflow", "out of range", "does not fit"}},
	{sqlstate.DataException, sqlstate.InvalidText, []string{"invalid input syntax", "could not convert", "cannot parse"}},
	{sqlstate.DataException, sqlstate.InvalidQuery, []string{"binder error", "parser error", "syntax error"}},
}

// statuses say how an error that starts in this package is logged and counted. Any other is 422.
var statuses = map[sqlstate.Code]int{
	sqlstate.InvalidPassword: http.StatusUnauthorized, sqlstate.InvalidAuthorization: http.StatusUnauthorized,
	sqlstate.UndefinedTable: http.StatusNotFound, sqlstate.UnknownDatabase: http.StatusNotFound,
	sqlstate.LimitExceeded: http.StatusRequestEntityTooLarge, sqlstate.TooManyConnections: http.StatusTooManyRequests,
	sqlstate.Canceled: http.StatusServiceUnavailable,
}

// classify is the one place where an error gets its SQLSTATE. It also returns the status of the request that it ends.
func classify(ctx context.Context, r *gate.Request, err error) (*sqlstate.Error, int) {
	if failure, ok := errors.AsType[*sqlstate.Error](err); ok {
		return failure, cmp.Or(statuses[failure.Code], http.StatusUnprocessableEntity)
	}
	told := r.Fail(ctx, err)
	failure := &sqlstate.Error{Code: cmp.Or(codes[told.Status], sqlstate.Internal), Message: strings.TrimPrefix(told.Message, "sql: ")}
	for _, cause := range causes {
		for _, words := range cause.words {
			if failure.Code == cause.within && strings.Contains(strings.ToLower(told.Message), words) {
				failure.Code = cause.code
			}
		}
	}
	return failure, told.Status
}

func errorResponse(severity string, e *sqlstate.Error) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: naming.Storable(e.Message), Position: int32(e.Position),
	}
	if errors.Is(e, errResultChanged) {
		response.Routine = "RevalidateCachedQuery" // JDBC goes by this.
	}
	return response
}

func (c *session) warn(code sqlstate.Code, message string) {
	c.send((*pgproto3.NoticeResponse)(errorResponse("WARNING", &sqlstate.Error{Code: code, Message: message})))
}
