package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

type setting struct{ name, value string }

func begin(ctx context.Context, s *sqlsource.Session, _ sqlsource.Purpose) error {
	var version string
	if err := s.Scan(ctx, "SELECT VERSION()", &version); err != nil {
		return err
	}
	if err := change(ctx, s, settings(ctx, strings.Contains(version, "MariaDB"))); err != nil {
		return err
	}
	// This holds for the next transaction only.
	if err := s.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	return s.Change(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", "ROLLBACK AND NO CHAIN NO RELEASE")
}

func settings(ctx context.Context, mariaDB bool) []setting {
	list := []setting{
		{"time_zone", "'+00:00'"},
		{"character_set_client", "'utf8mb4'"},
		{"character_set_results", "'utf8mb4'"},
		// Padding is no part of a value.
		{"sql_mode", "TRIM(BOTH ',' FROM REPLACE(CONCAT(@@session.sql_mode, ','), 'PAD_CHAR_TO_FULL_LENGTH,', ''))"},
		// The server would hang up on a reader that waits for the warehouse.
		{"net_write_timeout", "3600"},
		// Each of these cuts a result short without an error.
		{"sql_select_limit", "18446744073709551615"},
		{"group_concat_max_len", "1073741824"},
	}
	if mariaDB {
		list = append(list, setting{"max_recursive_iterations", "4294967295"})
	} else {
		list = append(list, setting{"cte_max_recursion_depth", "4294967295"})
	}
	deadline, limited := ctx.Deadline()
	// The server can go on with a query after its client has gone.
	switch seconds := int(time.Until(deadline).Seconds()) + 2; {
	case limited && mariaDB:
		list = append(list, setting{"max_statement_time", strconv.Itoa(seconds)})
	case limited:
		list = append(list, setting{"max_execution_time", strconv.Itoa(seconds * 1000)})
	}
	return list
}

// change sets variables until the session closes.
func change(ctx context.Context, s *sqlsource.Session, list []setting) error {
	names, targets, before := make([]string, len(list)), make([]any, len(list)), make([]sql.NullString, len(list))
	for i, variable := range list {
		names[i], targets[i] = "@@session."+variable.name, &before[i]
	}
	if err := s.Scan(ctx, "SELECT "+strings.Join(names, ", ")+" LIMIT 1", targets...); err != nil {
		return err
	}
	set, undo := make([]string, len(list)), make([]string, len(list))
	for i, variable := range list {
		old := before[i].String
		if !before[i].Valid {
			old = "NULL"
		} else if !sqlsource.IsNumber(variable.value) {
			old = "'" + old + "'"
		}
		set[i], undo[i] = names[i]+" = "+variable.value, names[i]+" = "+old
	}
	return s.Change(ctx, "SET "+strings.Join(set, ", "), "SET "+strings.Join(undo, ", "))
}

// finish looks for the warnings that mean a value or a result was truncated.
func finish(ctx context.Context, s *sqlsource.Session) error {
	var truncated error
	var level, message string
	var code int
	err := s.Each(ctx, "SHOW WARNINGS", func() {
		if code == 1260 || code == 1301 || code == 1931 {
			truncated = fault.TooLarge("the source cut the result short: %s", message)
		}
	}, &level, &code, &message)
	return cmp.Or(err, truncated)
}
