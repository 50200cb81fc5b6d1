package pgwire

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

const maxSettingBytes = 256

// settings has a session's values, by each name as PostgreSQL spells it.
type settings map[string]string

// setting is one that a client can show.
type setting struct {
	initial string
	// accept returns the value that is kept for one that a client gives. It is nil if the setting cannot change.
	accept func(string) (string, bool)
	// reported is set if the client is told of each change.
	reported bool
}

// anything is for a setting that changes nothing here.
func anything(value string) (string, bool) { return value, true }

// always takes any value and stays as it is, since the server does at least what was asked.
func always(kept string) func(string) (string, bool) {
	return func(string) (string, bool) { return kept, true }
}

// oneOf takes only these values, in any case.
func oneOf(values ...string) func(string) (string, bool) {
	return func(given string) (string, bool) {
		at := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, given) })
		return values[max(at, 0)], at >= 0
	}
}

func acceptEncoding(name string) (string, bool) {
	_, ok := oneOf("UTF8", "UTF-8", "UNICODE", "SQL_ASCII")(strings.Trim(name, "'"))
	return "UTF8", ok
}

// acceptDateStyle ignores the order of day and month, since only ISO dates are read.
func acceptDateStyle(style string) (string, bool) {
	return "ISO, MDY", !slices.ContainsFunc(strings.Split(style, ","), func(part string) bool {
		_, ok := oneOf("ISO", "MDY", "DMY", "YMD")(strings.TrimSpace(part))
		return !ok
	})
}

func acceptZone(name string) (string, bool) {
	zone, err := types.SessionZone(name)
	return zone.String(), err == nil
}

func acceptDuration(text string) (string, bool) {
	_, ok := parseDuration(text)
	return text, ok
}

func parseDuration(text string) (time.Duration, bool) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "ms"
	}
	d, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(text))
	return d, err == nil && d >= 0
}

var acceptIsolation = oneOf("read committed", "read uncommitted", "repeatable read", "serializable")

var known = map[string]setting{
	"server_version":                {"15.0 (Vintage)", nil, true},
	"server_version_num":            {"150000", nil, false},
	"server_encoding":               {"UTF8", nil, true},
	"session_authorization":         {"", nil, true},
	"role":                          {"none", oneOf("none"), false},
	"is_superuser":                  {"off", nil, true},
	"in_hot_standby":                {"off", nil, true},
	"integer_datetimes":             {"on", nil, true},
	"max_identifier_length":         {"63", nil, false},
	"max_index_keys":                {"32", nil, false},
	"default_table_access_method":   {"heap", nil, false},
	"default_tablespace":            {"", nil, false},
	"lc_collate":                    {"C", nil, false},
	"lc_ctype":                      {"C.UTF-8", nil, false},
	"client_encoding":               {"UTF8", acceptEncoding, true},
	"DateStyle":                     {"ISO, MDY", acceptDateStyle, true},
	"IntervalStyle":                 {"postgres", oneOf("postgres"), true},
	"TimeZone":                      {"UTC", acceptZone, true},
	"standard_conforming_strings":   {"on", oneOf("on"), true},
	"bytea_output":                  {"hex", oneOf("hex"), false},
	"statement_timeout":             {"0", acceptDuration, false},
	"transaction_isolation":         {"read committed", acceptIsolation, false},
	"default_transaction_isolation": {"read committed", acceptIsolation, false},
	"transaction_read_only":         {"on", always("on"), false},
	"default_transaction_read_only": {"on", always("on"), true},
	"application_name":              {"", anything, true},
	"search_path":                   {"public", anything, false},
	"extra_float_digits":            {"1", anything, false},
	"client_min_messages":           {"notice", anything, false},
	"lock_timeout":                  {"0", anything, false},
	"row_security":                  {"on", anything, false},
	"synchronous_commit":            {"on", anything, false},
	"work_mem":                      {"4MB", anything, false},
	"jit":                           {"off", anything, false},
	"geqo":                          {"off", anything, false},
	"transaction_deferrable":        {"off", anything, false},

	"default_transaction_deferrable":      {"off", anything, false},
	"idle_in_transaction_session_timeout": {"0", anything, false},
}

// spelling is a setting's name in PostgreSQL's letter case.
func spelling(name string) string {
	if spelt, ok := oneOf("DateStyle", "IntervalStyle", "TimeZone")(name); ok {
		return spelt
	}
	return strings.ToLower(name)
}

func unknownSetting(name string) error {
	return sqlstate.UndefinedObject.Errorf("unrecognized configuration parameter %s", fault.Quote(name))
}

func (s settings) get(name string) (string, bool) {
	value, ok := s[spelling(name)]
	return value, ok
}

func (s settings) put(name, given string) error {
	rule, exists := known[spelling(name)]
	if !exists {
		return unknownSetting(name)
	}
	if rule.accept == nil {
		return sqlstate.InsufficientPrivilege.Errorf("parameter %s cannot be changed", fault.Quote(name))
	}
	value, ok := rule.accept(naming.Storable(given))
	if !ok || len(value) > maxSettingBytes {
		return sqlstate.InvalidParameter.Errorf("%s is not supported for parameter %s, whose default is %s",
			fault.Quote(given), name, rule.initial)
	}
	s[spelling(name)] = value
	return nil
}

func (s settings) timeout() time.Duration {
	limit, _ := parseDuration(s["statement_timeout"])
	return limit
}

// searchPath has the schemas of that setting that exist. As in PostgreSQL, any other is passed over.
func (s settings) searchPath() (path []string) {
	for name := range strings.SplitSeq(s["search_path"], ",") {
		name = strings.ToLower(strings.Trim(name, ` "`))
		if slices.Contains([]string{"public", "pg_catalog", "information_schema"}, name) && !slices.Contains(path, name) {
			path = append(path, name)
		}
	}
	return path
}

// zone is the session's time zone. It is loaded again only when the setting has changed.
func (c *session) zone() *time.Location {
	if name := c.settings["TimeZone"]; c.loadedZone == nil || c.loadedZone.String() != name {
		c.loadedZone, _ = types.SessionZone(name) // It was accepted.
	}
	return c.loadedZone
}

// startupSettings takes the parameters of a startup message, and those in its options as -c NAME=VALUE.
func startupSettings(user string, given map[string]string) (settings, error) {
	s := settings{}
	for name, rule := range known {
		s[name] = rule.initial
	}
	s["session_authorization"] = user
	wanted := maps.Clone(given)
	for _, option := range strings.Fields(strings.ReplaceAll(given["options"], `\ `, "\x00")) {
		if name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(option, "-c"), "--"), "="); name != "" {
			wanted[strings.ReplaceAll(name, "-", "_")] = strings.ReplaceAll(value, "\x00", " ")
		}
	}
	for name, value := range wanted {
		if name == "user" || name == "database" || name == "options" || strings.HasPrefix(name, "_pq_.") {
			continue
		}
		if err := s.put(name, value); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (c *session) reportSettings() {
	if c.reported == nil {
		c.reported = settings{}
	}
	for name, value := range c.settings {
		if told, ok := c.reported[name]; known[name].reported && (!ok || told != value) {
			c.reported[name] = value
			c.send(&pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
}

func (c *session) set(s *tree.Set) (tag string, _ error) {
	switch {
	case s.Kind == "VAR_RESET_ALL":
		c.resetAll()
		return "RESET", nil
	case s.Kind == "VAR_SET_MULTI" && s.Name == "TRANSACTION":
		return "SET", c.setModes(s.Args, "", true)
	case s.Kind == "VAR_SET_MULTI" && s.Name == "SESSION CHARACTERISTICS":
		return "SET", c.setModes(s.Args, "default_", false)
	case s.Kind == "VAR_SET_VALUE" && s.Args[0].TypeCast != nil: // Only a time zone can be an interval.
		return "SET", c.change(s.Name, "INTERVAL '"+s.Args[0].TypeCast.Arg.Text()+"'", s.IsLocal)
	case s.Kind == "VAR_SET_VALUE":
		return "SET", c.change(s.Name, strings.Join(s.Args.Texts(), ", "), s.IsLocal)
	case s.Kind != "VAR_RESET" && s.Kind != "VAR_SET_DEFAULT":
		return "", sqlstate.NotSupported.Errorf("this form of SET is not supported")
	}
	tag = map[bool]string{true: "RESET", false: "SET"}[s.Kind == "VAR_RESET"]
	initial, _ := c.initial.get(s.Name)
	return tag, c.change(s.Name, initial, s.IsLocal)
}

// change sets a value. A local one lasts until the transaction ends.
func (c *session) change(name, value string, local bool) error {
	before, exists := c.settings.get(name)
	switch {
	case exists && value == before:
	case spelling(name) == "transaction_isolation" && c.tx.queried:
		return sqlstate.ActiveTransaction.Errorf("SET TRANSACTION ISOLATION LEVEL must be called before any query")
	default:
		if err := c.settings.put(name, value); err != nil {
			return err
		}
	}
	if !local {
		c.tx.kept[spelling(name)] = c.settings[spelling(name)]
	}
	return nil
}

func (c *session) resetAll() {
	isolation := c.settings["transaction_isolation"]
	c.settings, c.tx.kept = maps.Clone(c.initial), maps.Clone(c.initial)
	c.settings["transaction_isolation"] = isolation
}
