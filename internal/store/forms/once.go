package forms

import (
	"context"
	"encoding/json"
	"net/url"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// repeatTime is how soon after its reply a form that comes again is taken for a double click.
	repeatTime = 5 * time.Second
	// renewEvery is how often a server records that it is still acting on a form, and deadAfter how long it may fail to.
	renewEvery, deadAfter = 2 * time.Second, time.Minute
	// abandonAfter is how long an action goes on once no request waits for it.
	abandonAfter = 10 * time.Second
)

var errInterrupted = fault.Conflict("the server stopped while it was acting on this form: see whether it took effect, " +
	"and if not, open the form again")

// Reply is how a form was answered.
type Reply struct {
	// Location is where the browser was sent, and Cookies are the values of Set-Cookie.
	Location string
	Cookies  []string
	// Final is set if the form took effect. Any other is acted on again, unless it comes as a double click.
	Final bool `json:"-"`
	// Late is set by [Store.Begin] if the form came again long after, or in another session. Only this is then set.
	Late bool `json:"-"`
}

// Page is what a form was answered with, if that was not a redirect.
type Page struct {
	Status int
	HTML   string
	// Once is set if it shows a secret.
	Once bool
	// Action and Form are set in place of the rest for a form that changes nothing, whose page is made at each visit.
	Action string
	Form   url.Values
}

type formRow struct {
	Ended, Final bool
	// Age is the time since it was last renewed, or since it ended.
	Age   int64
	Reply []byte
}

// Action is the right to act on a form. Its holder must call [Action.End].
type Action struct {
	store    Store
	key      Key
	stop     context.CancelFunc
	renewing sync.WaitGroup
	// Context is for acting. It outlasts the request while another waits for the reply, since a second
	// click cancels the first request.
	Context context.Context
}

// Begin returns either the right to act on a form, or the reply that it has had. While another request is
// acting on it, Begin waits.
func (s Store) Begin(ctx context.Context, key Key) (*Action, Reply, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		// A claim whose request was cancelled halfway would have no holder.
		row, err := s.claim(context.WithoutCancel(ctx), key)
		switch {
		case err != nil:
			return nil, Reply{}, err
		case row == nil:
			return s.start(ctx, key), Reply{}, nil
		case row.Ended:
			var reply Reply
			if row.Age > repeatTime.Microseconds() || json.Unmarshal(key.open(row.Reply, "reply"), &reply) != nil {
				reply = Reply{Late: true}
			}
			return nil, reply, nil
		case row.Age > deadAfter.Microseconds():
			return nil, Reply{}, errInterrupted
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, Reply{}, context.Cause(ctx)
		}
	}
}

// claim returns nil if the form is now the caller's to act on, and otherwise records that its reply is wanted.
func (s Store) claim(ctx context.Context, key Key) (earlier *formRow, _ error) {
	id, now := key.id(), s.db.Now()
	err := s.db.Update(ctx, "forms "+key.User, func(ctx context.Context) error {
		rows, err := store.Query[formRow](ctx, s.db, `UPDATE vintage_forms SET wanted_at = ?0 WHERE id = ?1
			RETURNING ended_at > 0 AS ended, final, ?0 - renewed_at AS age, reply`, now, id)
		if err != nil {
			return err
		}
		if len(rows) > 0 && (!rows[0].Ended || rows[0].Final || rows[0].Age <= repeatTime.Microseconds()) {
			earlier = &rows[0]
			return nil
		}
		if _, err = s.db.Exec(ctx, `DELETE FROM vintage_forms WHERE id = ?0 OR owner = ?1 AND id NOT IN (
			SELECT id FROM vintage_forms WHERE owner = ?1 ORDER BY wanted_at DESC LIMIT ?2)`, id, key.User, maxReplies); err != nil {
			return err
		}
		_, err = s.db.Exec(ctx, "INSERT INTO vintage_forms VALUES (?0, ?1, ?2, ?2, 0, false, NULL, NULL)", id, key.User, now)
		return err
	})
	return earlier, err
}

func (s Store) start(request context.Context, key Key) *Action {
	a := &Action{store: s, key: key}
	a.Context, a.stop = context.WithCancel(context.WithoutCancel(request))
	a.renewing.Go(func() {
		for {
			select {
			case <-a.Context.Done():
				return
			case <-time.After(renewEvery):
			}
			wanted, err := s.exec(a.Context, key.User, `UPDATE vintage_forms
				SET renewed_at = ?0, wanted_at = CASE WHEN ?1 THEN ?0 ELSE wanted_at END WHERE id = ?2 AND (?1 OR wanted_at > ?0 - ?3)`,
				s.db.Now(), request.Err() == nil, key.id(), abandonAfter.Microseconds())
			if err == nil && wanted == 0 {
				a.stop()
			}
		}
	})
	return a
}

// End stores the reply, with any page that its location shows. After a reply with no location, such as a
// download, the form can be acted on again at once.
//
// The page opens only for the same viewer, which is any text that changes with what the user may see.
func (a *Action) End(reply Reply, page *Page, viewer string) error {
	a.stop()
	a.renewing.Wait()
	ctx, s, key := context.WithoutCancel(a.Context), a.store, a.key
	if reply.Location == "" {
		_, err := s.exec(ctx, key.User, "DELETE FROM vintage_forms WHERE id = ?", key.id())
		return err
	}
	encoded, _ := json.Marshal(reply) // Both are plain data.
	var sealedPage []byte
	if page != nil {
		encoded, _ := json.Marshal(page)
		sealedPage = key.seal(encoded, viewer)
	}
	return s.db.Update(ctx, "forms "+key.User, func(ctx context.Context) error {
		_, err := s.db.Exec(ctx, "UPDATE vintage_forms SET renewed_at = ?0, ended_at = ?0, final = ?1, reply = ?2, page = ?3 WHERE id = ?4",
			s.db.Now(), reply.Final, key.seal(encoded, "reply"), sealedPage, key.id())
		if err != nil || page == nil {
			return err
		}
		_, err = s.db.Exec(ctx, `UPDATE vintage_forms SET page = NULL WHERE owner = ?0 AND page IS NOT NULL AND id NOT IN (
			SELECT id FROM vintage_forms WHERE owner = ?0 AND page IS NOT NULL ORDER BY ended_at DESC LIMIT ?1)`, key.User, maxPages)
		return err
	})
}

// Page returns the page that a form was answered with, or nil if that is no longer kept for this viewer.
func (s Store) Page(ctx context.Context, key Key, viewer string) (*Page, error) {
	rows, err := store.Query[struct{ Page []byte }](ctx, s.db, "SELECT page FROM vintage_forms WHERE id = ? AND ended_at > ? - ?",
		key.id(), s.db.Now(), pageLife.Microseconds())
	var page Page
	if err != nil || len(rows) == 0 || json.Unmarshal(key.open(rows[0].Page, viewer), &page) != nil {
		return nil, err
	}
	if page.Once {
		_, err = s.exec(ctx, key.User, "UPDATE vintage_forms SET page = NULL WHERE id = ?", key.id())
	}
	return &page, err
}
