package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDailyWorkIsTheSameThroughAServer(t *testing.T) {
	t.Parallel()
	day := func(s *shell) string {
		var said strings.Builder
		run := func(args ...string) string {
			got := s.run(args...)
			said.WriteString("$ " + strings.Join(args[:2], " ") + "\n" + got.out + got.err + mark(got.status != 0, "failed\n"))
			return got.out
		}
		run("import", "orders", s.file("orders.csv", "id,total\n1,2.50\n"), "--key", "id")
		run("table", "list", "total")
		run("table", "show", "orders")
		run("user", "add", "ana", "--group", "ops")
		run("table", "grant", "orders", "edit", "--group", "ops")
		run("table", "grant", "orders", "read", "--user", "nobody")
		run("run", "cancel", strings.Fields(run("run", "list", "orders"))[6])
		run("table", "trash", "orders")
		run("table", "list", "--trashed")
		run("table", "restore", "orders")
		run("user", "revoke", "ana", strings.Fields(run("user", "tokens", "ana"))[5])
		run("user", "tokens", "ana")
		run("user", "link", "ana", "--base-url", "https://data.example.org/")
		run("user", "disable", "ana")
		run("user", "list")
		run("user", "enable", "ana")
		run("space", "add", "lab")
		run("space", "list")
		return regexp.MustCompile(`vn[tl]_\w+|[0-9a-f]{32}|\d{4}-\d\d-\d\dT\S+| {2,}`).ReplaceAllStringFunc(said.String(), func(varying string) string {
			return mark(varying[0] == ' ', " ") + mark(varying[0] != ' ', "*")
		})
	}
	const want = `$ import orders
orders succeeded version 1, 1 row
$ table list
table origin version rows owner health
orders landed 1 1 admin
$ table show
table orders
origin landed
owner admin
state active
version 1, 1 row

column type
id integer key
total decimal(38,2)
$ user add
*
$ table grant
$ table grant
vintage: user: "nobody" is not a member of the space
failed
$ run list
run table state created rows error
* orders succeeded * 1
$ run cancel
vintage: the run has already ended: it succeeded
failed
$ table trash
$ table list
table origin version rows owner health
orders landed 1 1 admin
$ table restore
$ user tokens
id created expires scope name
* * * full
$ user revoke
$ user tokens
id created expires scope name
$ user link
https://data.example.org/console/sign-in?link=*
$ user disable
$ user list
user spaces groups
admin administrator
ana default ops disabled
$ user enable
$ space add
$ space list
space created label
default *
lab *
`
	served := newShell(t)
	token := served.ok("user", "token", "admin")
	require.Equal(t, want, day(served.remote(served.serve(), token)))
	require.Equal(t, want, day(newShell(t)))
}
