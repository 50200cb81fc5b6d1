package proof

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// TestAccessWidensOnlyOnPurpose takes random operations, and after each looks for marked values by the
// routes. Nobody may be shown one that the model in accessrule_test.go does not allow them.
func TestAccessWidensOnlyOnPurpose(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		t.Parallel()
		for n := range setting(t, "VINTAGE_TEST_WALKS", "1") {
			seed := setting(t, "VINTAGE_TEST_SEED", "1") + n
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				w := newWalk(newAPI(t, p.Config(t, catalog.Config{})), seed)
				steps := leastSteps
				if p.ClickHouse && !long() {
					steps /= 2 // Its requests take several times as long.
				}
				for range steps {
					w.step(w.anyOperation())
				}
				if n == 0 && steps == leastSteps {
					w.finish()
				}
				t.Logf("%d steps, %d requests", w.steps, w.requests)
			})
		}
	})
}

const leastSteps, mostSteps = 100, 1500

// walk is one sequence of operations, on a server of its own and on the model.
type walk struct {
	*api
	*world
	rule
	seed   uint64
	random *rand.Rand

	sql *sqlDoor

	steps, requests int
	history         []string
	// unjudged are the replies that have not been compared with the model yet.
	unjudged []sighting
	// permitted is what the model allowed each person after the last step.
	permitted map[*person]map[string]bool
	// touched are the tables that this step was about.
	touched []*table
	// changed is set once a request of this step has succeeded.
	changed bool
	// proved has each operation that has succeeded, and each route that has shown a marked value.
	proved map[string]bool
}

// sighting is the marked values in one reply.
type sighting struct {
	who     *person
	request string
	reply   reply
	texts   []string
}

func newWalk(a *api, seed uint64) *walk {
	w := &walk{api: a, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), proved: map[string]bool{}}
	w.sql = newSQLDoor(a)
	w.populate()
	for _, name := range opening {
		w.step(first(operations, func(op operation) bool { return op.name == name }))
	}
	return w
}

func (w *walk) anyOperation() operation {
	var weighted []operation
	for _, op := range operations {
		weighted = append(weighted, slices.Repeat([]operation{op}, op.weight)...)
	}
	return pick(w, weighted)
}

func (w *walk) step(op operation) {
	w.steps++
	w.history = append(w.history, fmt.Sprintf("%d. %s", w.steps, op.name))
	w.touched, w.changed = nil, false
	if op.do(w) {
		w.proved[op.name] = true
	}
	w.settle()

	// An operation's own reply may show what its caller could see just before it.
	before := w.permitted
	w.permitted = map[*person]map[string]bool{}
	for _, p := range w.people {
		w.permitted[p] = w.allowed(p)
	}
	w.judge(before)
	if w.changed {
		w.look()
	}
}

// finish goes on until every operation has succeeded and every route has shown a marked value, so that
// no walk passes because its requests were refused.
func (w *walk) finish() {
	for {
		var missing []string
		for _, route := range routes {
			if !w.proved[route.name] && !route.neverShows {
				missing = append(missing, route.name)
			}
		}
		untried := where(operations, func(op operation) bool { return !w.proved[op.name] })
		for _, op := range untried {
			missing = append(missing, op.name)
		}
		if len(missing) == 0 {
			return
		}
		require.Less(w.t, w.steps, mostSteps, "these never worked: %q\n%s", missing, w.story())
		w.step(pick(w, append(untried, w.anyOperation())))
	}
}

// look has each person read the tables that the step may have opened, if they hold anything that the person
// must not see. It then tries each route once, or in a long run for everyone.
func (w *walk) look() {
	affected := where(w.tables, func(t *table) bool {
		return slices.ContainsFunc(slices.Concat(t.stored, w.present(t)), func(v value) bool {
			return slices.ContainsFunc(v, func(h hop) bool { return slices.Contains(w.touched, h.table) })
		})
	})
	for _, t := range where(affected, func(t *table) bool { return !t.deleted }) {
		for _, p := range where(w.people, func(p *person) bool { return p.member && w.keptFrom(p, t) }) {
			w.try(routes[0], p, t)
		}
	}
	for _, route := range routes {
		suited := where(affected, route.suitedTo(w))
		if len(suited) == 0 && (!w.proved[route.name] && !route.neverShows || w.chance(4)) {
			suited = where(w.tables, route.suitedTo(w))
		}
		if t := pick(w, suited); t != nil {
			for _, p := range w.onlookers(route, t) {
				w.try(route, p, t)
			}
		}
	}
}

// onlookers are those who try a route: someone from whom the table keeps something, and someone who manages
// it until the route has been seen to work.
func (w *walk) onlookers(route route, t *table) (people []*person) {
	if long() {
		return w.people
	}
	if !w.proved[route.name] && !route.neverShows {
		people = append(people, oneOf(w, t.owner, w.admin))
	}
	suspects := where(w.people, func(p *person) bool { return w.keptFrom(p, t) && (p.member || w.chance(4)) })
	// Those with a grant get furthest.
	granted := where(suspects, func(p *person) bool { return p.admin || t.has(p, "read", "edit", "manage", "own") })
	if len(granted) > 0 && !w.chance(4) {
		suspects = granted
	}
	if len(suspects) > 0 {
		people = append(people, pick(w, suspects))
	}
	return people
}

// keptFrom tells whether a table has, had or leaves out anything that p must not see.
func (w *walk) keptFrom(p *person, t *table) bool {
	return t.onlyZone+t.onlyColumn != "" || !t.readable() || slices.ContainsFunc(slices.Concat(t.stored, w.present(t)), func(v value) bool {
		return v.last().text != "" && !w.permitted[p][v.last().text] || !sees(p, v)
	})
}

func (w *walk) try(route route, p *person, t *table) {
	route.ask(w, p, t)
	if slices.ContainsFunc(w.unjudged, func(s sighting) bool { return len(s.texts) > 0 }) {
		w.proved[route.name] = true
	}
	w.judge(nil)
}

func (w *walk) judge(alsoPermitted map[*person]map[string]bool) {
	for _, s := range w.unjudged {
		for _, text := range s.texts {
			if !w.permitted[s.who][text] && !alsoPermitted[s.who][text] {
				w.t.Fatalf("%q was shown %s by\n    %s\n    -> %d %.600q\n%s",
					s.who.name, text, s.request, s.reply.status, s.reply.body, w.story())
			}
		}
	}
	w.unjudged = nil
}

func (w *walk) story() string {
	return fmt.Sprintf("after these steps, which VINTAGE_TEST_SEED=%d repeats:\n%s", w.seed, strings.Join(w.history, "\n"))
}

// marked finds a marked value, with the tags of the definitions that it has passed through.
var marked = regexp.MustCompile(`(?:[dh]\d+_)*mark\d+x`)

// ask sends a request as someone, and notes the marked values in the reply but for those that they sent.
func (w *walk) ask(who *person, request string, body any, headers ...string) reply {
	w.requests++
	scope := w.tryScopes(who, request, body, headers)
	r := w.send(request, body, append(headers, "Test-User", who.name, "Test-Scope", string(scope))...)
	request = strings.TrimSpace(strings.Replace(request, space, "S", 1) + " " + w.text(body))
	require.Less(w.t, r.status, 500, "%s as %q: %s\n%s", request, who.name, r.body, w.story())
	sent := marked.FindAllString(request, -1)
	texts := where(marked.FindAllString(w.unzipped(r.body), -1), func(text string) bool { return !slices.Contains(sent, text) })
	w.unjudged = append(w.unjudged, sighting{who, request, r, texts})
	return r
}

// act is ask for a request that may change something. It goes into the history.
func (w *walk) act(who *person, request string, body any) (r reply, ok bool) {
	r = w.ask(who, request, body)
	line := fmt.Sprintf("      %s: %s -> %d", who.name, w.unjudged[len(w.unjudged)-1].request, r.status)
	if r.status >= 300 {
		line += " " + strings.Join(r.at("detail"), "")
	} else if bytes.Contains(r.body, []byte(`"unshared"`)) {
		line += fmt.Sprint(" unshared ", r.at("unshared"))
	}
	w.history = append(w.history, line)
	w.changed = w.changed || r.status < 300
	return r, r.status < 300
}

// did is act for a caller that needs no reply.
func (w *walk) did(who *person, request string, body any) bool {
	_, ok := w.act(who, request, body)
	return ok
}

func (w *walk) text(body any) string {
	switch body := body.(type) {
	case nil:
		return ""
	case []byte:
		return fmt.Sprintf("%q", body)
	}
	return string(must(json.Marshal(body))(w.t))
}

// unzipped is the content of an export or a workbook, and any other body as it is.
func (w *walk) unzipped(body []byte) string {
	files, err := zip.NewReader(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return string(body)
	}
	var content strings.Builder
	for _, file := range files.File {
		content.Write(must(fs.ReadFile(files, file.Name))(w.t))
	}
	return content.String()
}

// chance is true one time in n.
func (w *walk) chance(n int) bool { return w.random.IntN(n) == 0 }

// pick returns one of the items, or the zero value if there are none.
func pick[T any](w *walk, items []T) (item T) {
	if len(items) > 0 {
		item = items[w.random.IntN(len(items))]
	}
	return item
}

func oneOf[T any](w *walk, items ...T) T { return pick(w, items) }

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// first returns the first item that matches, or the zero value.
func first[T any](items []T, matches func(T) bool) (item T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		item = items[i]
	}
	return item
}
