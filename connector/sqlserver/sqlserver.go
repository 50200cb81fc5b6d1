// Package sqlserver connects to SQL Server 2016 or later, and Azure SQL. It has not been run against
// a real server.
//
// SQL Server has no read-only transactions, so each is rolled back. A host's own pool must be one of
// github.com/microsoft/go-mssqldb; that is also the way to sign in with Microsoft Entra ID.
package sqlserver

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"time"

	engine "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is the kind "sqlserver", whose URL is sqlserver://USER:PASSWORD@HOST:1433?database=NAME.
func Kind() connector.Kind {
	return connector.Kind{Name: "sqlserver", Options: []string{connector.OptionRowSecurity}, Open: openDriver}
}

func openDriver(settings connector.Settings) (connector.Driver, error) {
	meant, err := sqlsource.RowSecurityMeant(settings)
	if err != nil {
		return nil, err
	}
	d := dialect()
	if !meant {
		d.Admit = refusePolicies
	}
	return sqlsource.Open(settings, d, open, func(s *sqlsource.Source) connector.Driver { return driver{s} })
}

type driver struct{ *sqlsource.Source }

var (
	quote   = sqlsource.Quoter("[", "]")
	literal = sqlsource.Quoter("'", "'")
)

func dialect() sqlsource.Dialect {
	return sqlsource.Dialect{
		Begin: begin, Classify: classify, Quote: quote, Select: selected, Condition: condition, Decode: decode, Top: true,
		Comparer: sqlsource.Comparer{Compare: compare, Bytes: asBytes, Text: asText},
		NoTLS:    "encrypt=disable",
	}
}

func open(settings connector.Settings) (*sql.DB, error) {
	cfg, err := configure(settings)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(engine.NewConnectorConfig(*cfg)), nil
}

func configure(settings connector.Settings) (*msdsn.Config, error) {
	address, err := sqlsource.ParseURL(settings, "sqlserver://USER:PASSWORD@HOST:PORT?database=NAME", []string{"sqlserver"}, []string{
		"database", "encrypt", "trustservercertificate", "hostnameincertificate", sqlsource.OptionAuthority,
		"applicationintent", "multisubnetfailover",
	})
	if err != nil {
		return nil, err
	}
	if address.User.Username() == "" {
		// The driver would sign in as the account that runs this program.
		return nil, fault.Invalid("url", "the URL names no user")
	}
	options := address.Query()
	options.Set("app name", "Vintage")
	if !options.Has("encrypt") {
		options.Set("encrypt", "true")
	}
	if err := spellIntent(options); err != nil {
		return nil, err
	}
	address.RawQuery = options.Encode()
	cfg, err := msdsn.Parse(address.String())
	if err != nil {
		// The parser's message can quote the URL.
		return nil, fault.Invalid("url", "the URL's port, or the value of one of its options, was not understood")
	}
	return &cfg, sqlsource.TrustAuthority(cfg.TLSConfig, options.Get(sqlsource.OptionAuthority))
}

// spellIntent writes applicationintent as the driver needs it. It would ignore any other spelling, and
// read from the primary.
func spellIntent(options url.Values) error {
	const name = "applicationintent"
	switch intent := strings.ToLower(options.Get(name)); {
	case !options.Has(name) || intent == "readwrite":
		return nil
	case intent != "readonly":
		return fault.Invalid("url", "the URL's option %s is ReadOnly or ReadWrite", name)
	case options.Get("database") == "":
		return fault.Invalid("url", "the URL's option %s=ReadOnly needs the option database", name)
	}
	options.Set(name, "ReadOnly")
	return nil
}

func begin(ctx context.Context, s *sqlsource.Session, purpose sqlsource.Purpose) error {
	if s.Source.Borrowed {
		if err := checkPool(ctx, s); err != nil {
			return err
		}
	}
	var versioned bool
	var before string
	err := s.Scan(ctx, `SELECT
		COALESCE((SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND snapshot_isolation_state = 1), 0),
		COALESCE((SELECT CHOOSE(transaction_isolation_level, 'READ UNCOMMITTED', 'READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE', 'SNAPSHOT')
			FROM sys.dm_exec_sessions WHERE session_id = @@SPID), 'READ COMMITTED')`, &versioned, &before)
	if err != nil {
		return err
	}
	return s.Change(ctx, "SET TRANSACTION ISOLATION LEVEL "+isolation(versioned, purpose)+"; BEGIN TRANSACTION",
		"IF @@TRANCOUNT > 0 ROLLBACK; SET TRANSACTION ISOLATION LEVEL "+before)
}

// isolation chooses a level that holds locks only if several reads cannot otherwise be consistent.
func isolation(versioned bool, purpose sqlsource.Purpose) string {
	switch {
	case versioned:
		return "SNAPSHOT"
	case purpose == sqlsource.SeveralReads:
		return "SERIALIZABLE"
	}
	return "READ COMMITTED"
}

// checkPool refuses the driver's options that change values.
func checkPool(ctx context.Context, s *sqlsource.Session) error {
	const sample = "00112233-4455-6677-8899-aabbccddeeff"
	var id []byte
	var instant time.Time
	if err := s.Scan(ctx, "SELECT CAST('"+sample+"' AS uniqueidentifier), CAST('20000101' AS datetime2)", &id, &instant); err != nil {
		return err
	}
	if text, _ := guid(id); text != sample || instant.Location() != time.UTC {
		return fault.Invalid("", `open the pool without the options "guid conversion" and "timezone"`)
	}
	return nil
}

func classify(err error) error {
	refusal, ok := errors.AsType[engine.Error](err)
	if !ok {
		return nil
	}
	switch refusal.Number {
	case 207, 208, 4413: // No such column or table, or a view that has lost one.
		return fault.NotFound("%s", refusal.Message)
	// The sign-in, a lock, a table altered since the snapshot, or a server that is busy, paused or stopping.
	case 596, 601, 701, 1205, 1222, 3961, 4060, 4221, 6005, 10928, 10929, 18452, 18456, 18470, 18486, 18487, 18488,
		40197, 40501, 40532, 40613, 40615, 49918, 49919, 49920:
		return fault.Unavailable("%s", refusal.Message)
	}
	if refusal.Class >= 17 {
		return fault.Unavailable("%s", refusal.Message)
	}
	return fault.Invalid("", "%s", refusal.Message)
}
