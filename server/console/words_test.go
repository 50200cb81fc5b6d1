package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMessagesNameControlsAndLeaveUsersTextAlone(t *testing.T) {
	for message, want := range map[string]string{
		`set footer_rows (--footer-rows) to -1`:                 `set “Footer rows” to -1`,
		`set encoding to utf-8 (--encoding utf-8)`:              `set “Encoding” to utf-8`,
		`or set forget (--forget)`:                              `or tick “Forget remembered options”`,
		`set types (--type 'it'\''s (net)=string'), or go on`:   `set “Types” (it's (net)=string), or go on`,
		`set nulls and types (--null n=NA --type n=integer)`:    `set “Texts that mean no value” and “Types” (n=NA; n=integer)`,
		`the remembered date_order is dmy; raise max_rows`:      `the remembered “Date order” is dmy; raise “Most rows”`,
		`key has "set key (--key) to dmy or mdy" (see the key)`: `key has "set key (--key) to dmy or mdy" (see the key)`,
	} {
		assert.Equal(t, want, inPageWords(message))
	}
}

func TestASentenceNamesFieldsAsFormsDoAndChangesNoName(t *testing.T) {
	for message, want := range map[string]string{
		`it is broken: columns[1].expr: at position 1: no x`: `It is broken: Columns › 2 › Expression: at position 1: no x`,
		"sql: no table t\nfilters[0]: is empty":              "SQL: no table t\nFilters › 1: is empty",
		`evm is built from a private table`:                  `evm is built from a private table`,
		`a is built from b`:                                  `a is built from b`,
		`a reader has "x: columns[1]: y"`:                    `A reader has "x: columns[1]: y"`,
		`orders: line 2: too few`:                            `orders: line 2: too few`,
	} {
		assert.Equal(t, want, sentence(message))
	}
	assert.Equal(t, "Only reads", fieldLabel("reads[0]"))
}

func TestAMergeKeepsBothEdits(t *testing.T) {
	for _, c := range []struct {
		was, mine, theirs, want string
		clash                   bool
	}{
		{`{"a":1,"b":1}`, `{"a":2,"b":1}`, `{"a":1}`, `{"a":2}`, false},
		{`{"a":1}`, `{"a":2}`, `{"a":3}`, `{"a":2}`, true},
		{`["a","b"]`, `["a","m","b"]`, `["a","t"]`, `["a","m","t"]`, false},
		{`[{"name":"a"},{"name":"b"}]`, `[{"name":"b"},{"name":"a"}]`, `[{"name":"a","n":1},{"name":"b"}]`, `[{"name":"b"},{"n":1,"name":"a"}]`, false},
		{`[{"name":"a"},{"name":"b"}]`, `[{"name":"b"}]`, `[{"name":"a","n":1},{"name":"b"}]`, `[{"name":"b"}]`, true},
		{`["a","b"]`, `["a","m"]`, `["a","t"]`, `["a","m"]`, true},
		{`{"whole":["a","b"]}`, `{"whole":["a"]}`, `{"whole":["b"]}`, `{"whole":["a"]}`, true},
	} {
		m := merger{whole: []string{"whole"}}
		assert.JSONEq(t, c.want, asJSON(m.merge("", parsed(c.was), parsed(c.mine), parsed(c.theirs))))
		if assert.Len(t, m.theirs, 1, c.theirs) {
			assert.Equal(t, c.clash, m.theirs[0].Clash, c.theirs)
		}
	}
}
