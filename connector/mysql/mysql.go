// Package mysql connects to MySQL 8 and MariaDB.
//
// Every read runs in a read-only transaction with a consistent snapshot, in UTC. A host's own pool
// must be one of github.com/go-sql-driver/mysql, and may have any of its options.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	engine "github.com/go-sql-driver/mysql"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is the kind "mysql", whose URL is mysql://USER:PASSWORD@HOST:3306/DATABASE.
func Kind() connector.Kind {
	return connector.Kind{Name: "mysql", Open: func(settings connector.Settings) (connector.Driver, error) {
		borrowed := settings.DB != nil
		return sqlsource.Open(settings, dialect(borrowed), open, func(s *sqlsource.Source) connector.Driver { return driver{s} })
	}}
}

type driver struct{ *sqlsource.Source }

var quote = sqlsource.Quoter("`", "`")

func dialect(borrowed bool) sqlsource.Dialect {
	return sqlsource.Dialect{
		Begin: begin, Finish: finish, Classify: classify, Quote: quote, Condition: condition, Decode: decode, Exact: exact(),
		Comparer: sqlsource.Comparer{
			Compare:   compare,
			Bytes:     func(ref string, _ connector.SourceColumn) string { return asBytes(ref) },
			Text:      func(bytes string) string { return "CONVERT(" + bytes + " USING utf8mb4)" },
			Spellings: "IF(MIN(%[1]s) = MAX(%[1]s), MIN(%[1]s), CONCAT(MIN(%[1]s), X'FF'))",
		},
		Select: func(ref string, c connector.SourceColumn) string { return selected(ref, c, borrowed) },
		// The text protocol rounds a FLOAT to six digits.
		Prepare: true,
		NoTLS:   "tls=false, or tls=skip-verify to encrypt with the certificate that MySQL makes for itself",
	}
}

func open(settings connector.Settings) (*sql.DB, error) {
	cfg, err := configure(settings)
	if err != nil {
		return nil, err
	}
	dialer, err := engine.NewConnector(cfg)
	if err != nil {
		return nil, fault.Invalid("url", "%v", err)
	}
	return sql.OpenDB(dialer), nil
}

func configure(settings connector.Settings) (*engine.Config, error) {
	address, err := sqlsource.ParseURL(settings, "mysql://USER:PASSWORD@HOST:PORT/DATABASE",
		[]string{"mysql", "mariadb"}, []string{"tls", sqlsource.OptionAuthority})
	if err != nil {
		return nil, err
	}
	cfg := engine.NewConfig()
	cfg.Net, cfg.Addr = "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	cfg.User, cfg.DBName = address.User.Username(), strings.TrimPrefix(address.Path, "/")
	cfg.Passwd, _ = address.User.Password()
	cfg.Timeout, cfg.Logger = 10*time.Second, &engine.NopLogger{}
	switch mode := address.Query().Get("tls"); {
	case mode == "true" || mode == "" && sqlsource.VerifiesByDefault(address):
		cfg.TLS = &tls.Config{ServerName: address.Hostname()}
	case slices.Contains([]string{"", "skip-verify", "preferred", "false"}, mode):
		cfg.TLSConfig = cmp.Or(mode, "preferred")
	default:
		return nil, fault.Invalid("url", "the URL's option tls is true, skip-verify, preferred or false")
	}
	return cfg, sqlsource.TrustAuthority(cfg.TLS, address.Query().Get(sqlsource.OptionAuthority))
}

func classify(err error) error {
	refusal, ok := errors.AsType[*engine.MySQLError](err)
	if !ok {
		return nil
	}
	switch refusal.Number {
	case 1054, 1109, 1146, 1356, 1932: // No such column or table, or a view that has lost one.
		return fault.NotFound("%s", refusal.Message)
	case 1267, 3854, 3988: // Text that the column's character set lacks, or two collations.
		return fault.Conflict("the source cannot compare two texts: %s", refusal.Message)
	case 1305:
		if name := strings.ToLower(refusal.Message); strings.Contains(name, ".md5 ") || strings.Contains(name, ".sha1 ") {
			return fault.Invalid("", "%s: since MySQL 9.6, use sha2 or install the component classic_hashing", refusal.Message)
		}
	case 1969, 3024: // The server's limit on time is the context's.
		return fault.TooLarge("the query ran past its time limit: %w", context.DeadlineExceeded)
	// The sign-in, a server that is busy or stopping, a lock, or a table altered since the snapshot.
	case 1021, 1037, 1038, 1040, 1041, 1044, 1045, 1049, 1053, 1129, 1130, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213,
		1226, 1317, 1412, 1698, 1820, 1862, 1927, 3118, 3159, 4031, 4151:
		return fault.Unavailable("%s", refusal.Message)
	}
	return fault.Invalid("", "%s", refusal.Message)
}
