package sqlsource

import (
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
)

// RowSecurityMeant reads [connector.OptionRowSecurity].
func RowSecurityMeant(settings connector.Settings) (bool, error) {
	value := settings.Options[connector.OptionRowSecurity]
	if value != "" && value != "true" && value != "false" {
		return false, fault.Invalid("options."+connector.OptionRowSecurity, "is true or false")
	}
	return value == "true", nil
}

// RowsHidden refuses a read that a policy applies to. It names no table, since one behind a view may be
// hidden. The remedy is the source's way to show the account every row.
func RowsHidden(remedy string) error {
	return fault.Conflict("the source's row-level security applies to the connection's account, so rows may be missing: "+
		"%s, or set the connection's option %s to true if the policies are meant", remedy, connector.OptionRowSecurity)
}

// RowsUnchecked refuses a read that a policy might apply to. The cause says why none can be ruled out, and how to mend that.
func RowsUnchecked(cause string) error {
	return fault.Conflict("the source's row-level security may hide rows unnoticed, since %s, "+
		"or set the connection's option %s to true to take the rows that the account sees", cause, connector.OptionRowSecurity)
}
