package pgwire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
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
// Where PostgreSQL has a message, that takes the place of the engine's.
var causes = []struct {
	within, code sqlstate.Code
	words        *regexp.Regexp
	message      string
}{
	{sqlstate.LimitExceeded, sqlstate.Canceled, words(`passed its time limit`), ""},
	{sqlstate.WrongState, sqlstate.SerializationFailure, words(`snapshot|columns that the query was written for`), ""},
	{sqlstate.DataException, sqlstate.NotSupported, words(`no snapshot can hold`), ""},
	{
		sqlstate.DataException, sqlstate.NotSupported, words(`a row that is looked up with IN`),
		"on a ClickHouse warehouse, IN for a row of several values is not supported where one is NULL: leave those rows out, or write a join",
	},
	{
		sqlstate.DataException, sqlstate.NotSupported, words(`cannot determine join keys`),
		"on a ClickHouse warehouse, an outer join with no equality between its two sides is not supported",
	},
	{sqlstate.DataException, sqlstate.DivisionByZero, words(`division by zero`), "division by zero"},
	{
		sqlstate.DataException, sqlstate.Grouping, words(`column \S*?([\pL\pN_]+)(?:#\d+)?\W* (?:must appear in|is not under aggregate)`),
		`column "$1" must appear in the GROUP BY clause or be used in an aggregate function`,
	},
	{
		sqlstate.DataException, sqlstate.Grouping, words(`cannot be nested|inside another aggregate`),
		"aggregate function calls cannot be nested",
	},
	{
		sqlstate.DataException, sqlstate.Grouping, words(`contain aggregates|aggregate function.* is found in`),
		"aggregate functions are not allowed in WHERE, GROUP BY or a join's condition",
	},
	{sqlstate.DataException, sqlstate.Grouping, words(`group by|aggregate function`), ""},
	{
		sqlstate.DataException, sqlstate.Cardinality, words(`more than one row`),
		"more than one row returned by a subquery used as an expression",
	},
	{
		sqlstate.DataException, sqlstate.DatetimeOverflow, words(`: (.* is outside (?:what this warehouse|the years).*)`),
		"date out of range: $1",
	},
	{
		sqlstate.DataException, sqlstate.DatetimeOverflow, words(`a time does not exist`),
		"date/time field value out of range, or beyond the years that the warehouse holds",
	},
	{
		sqlstate.DataException, sqlstate.DatetimeOverflow, words(`(date|timestamp)\b.*out of range|overflow in timestamp`),
		"date/time field value out of range",
	},
	{sqlstate.DataException, sqlstate.OutOfRange, words(tooLarge + `.*\bint16\b`), "smallint out of range"},
	{sqlstate.DataException, sqlstate.OutOfRange, words(tooLarge + `.*\bint32\b`), "integer out of range"},
	{sqlstate.DataException, sqlstate.OutOfRange, words(tooLarge + `.*\b(u?int64|integer)\b|nan to integer`), "bigint out of range"},
	{sqlstate.DataException, sqlstate.OutOfRange, words(tooLarge + `.*\bfloat\b`), "value out of range: overflow"},
	{
		sqlstate.DataException, sqlstate.OutOfRange, words(tooLarge + `|to decimal\(|number that fits`),
		"numeric field overflow: a numeric has at most 38 digits",
	},
	{sqlstate.DataException, sqlstate.InvalidText, words(`could not convert|cannot parse`), ""},
	{sqlstate.DataException, sqlstate.InvalidQuery, words(`binder error|parser error|syntax error`), ""},
}

const tooLarge = `(?:overflow|out of range|does not fit|integer that fits|could not convert string '[-+\d]+')`

func words(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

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
	if raised := sqlstate.Raised(failure.Message); raised != nil && failure.Code == sqlstate.DataException {
		return raised, told.Status
	}
	for _, cause := range causes {
		if at := cause.words.FindStringSubmatchIndex(failure.Message); at != nil && failure.Code == cause.within {
			message := string(cause.words.ExpandString(nil, cause.message, failure.Message, at))
			return &sqlstate.Error{Code: cause.code, Message: cmp.Or(message, failure.Message)}, told.Status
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
