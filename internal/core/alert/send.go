package alert

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// sendTime bounds one attempt. claimTime is how long other processes then leave its message alone.
	sendTime  = 10 * time.Second
	claimTime = 30 * time.Second
	// The wait after a failure starts at firstWait, and doubles up to longestWait.
	firstWait   = 2 * time.Second
	longestWait = 15 * time.Minute
	// giveUpTime is the age at which a message that fails is dropped.
	giveUpTime = 7 * 24 * time.Hour
	// passTime is how long one alert's backlog may keep the next pass waiting.
	passTime = 10 * time.Second
)

// messageRow is a message that its alert has not yet accepted.
type messageRow struct {
	bun.BaseModel `bun:"vintage_alert_messages"`
	ID            string `bun:",pk"`
	AlertID       string
	// Messages with one Subject are sent in the order of their Position.
	Subject  string
	Position int64
	Body     string
	Attempts int
	// Error is that of the last attempt. It is empty before the first has ended.
	Error string
	// Claimed says that DueAt is the end of an attempt's claim, and not of a wait.
	Claimed          bool
	CreatedAt, DueAt store.Instant
}

// Send tries each message that is due, once. A receiver's failure is recorded and logged, and is no error here.
func (m *Manager) Send(ctx context.Context) error {
	alerts, err := store.Select[alertRow](ctx, m.db,
		"NOT paused AND EXISTS (SELECT 1 FROM vintage_alert_messages WHERE alert_id = t.id AND due_at <= ?)", m.meta.Stamp())
	failures := make([]error, len(alerts))
	var work sync.WaitGroup
	for i := range alerts {
		work.Go(func() { failures[i] = m.sendTo(ctx, &alerts[i]) })
	}
	work.Wait()
	return errors.Join(append(failures, err)...)
}

// sendTo stops at the first failure, so that a receiver that is down gets one attempt in each pass.
func (m *Manager) sendTo(ctx context.Context, alert *alertRow) (err error) {
	defer fault.Recover(ctx, m.meta.Logger, &err)
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < passTime; {
		message, err := m.claim(ctx, alert.ID)
		if err != nil || message == nil {
			return err
		}
		// An attempt that has begun is seen through, so that stopping a server does not send a message twice.
		ctx := context.WithoutCancel(ctx)
		failure := m.post(ctx, alert, message.ID, message.Body)
		if err := m.settle(ctx, alert, message, failure); err != nil || failure != nil {
			return err
		}
	}
	return nil
}

// claim takes the alert's next message for this process. It returns nil if none is due, or if another process came first.
func (m *Manager) claim(ctx context.Context, alertID string) (*messageRow, error) {
	message, err := store.Find[messageRow](ctx, m.db, `alert_id = ? AND due_at <= ? AND NOT EXISTS (
		SELECT 1 FROM vintage_alert_messages AS o WHERE o.alert_id = t.alert_id AND o.subject = t.subject AND o.position < t.position)
		ORDER BY attempts, position`, alertID, m.meta.Stamp())
	if err != nil || message == nil {
		return nil, err
	}
	taken, err := m.write(ctx,
		"UPDATE vintage_alert_messages SET attempts = attempts + 1, claimed = true, due_at = ? WHERE id = ? AND attempts = ?",
		store.At(m.meta.Now().Add(claimTime)), message.ID, message.Attempts)
	if err != nil || taken == 0 {
		return nil, err
	}
	message.Attempts++
	return message, nil
}

// settle records how an attempt ended.
func (m *Manager) settle(ctx context.Context, alert *alertRow, message *messageRow, failure error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, claimTime)
	defer cancel()
	log := m.meta.Logger.With("space", alert.Space, "alert", alert.Name, "message", message.ID, "attempts", message.Attempts)
	switch {
	case failure == nil:
		log.InfoContext(ctx, "an alert was delivered")
	case m.meta.Now().Sub(message.CreatedAt.Time()) > giveUpTime:
		log.ErrorContext(ctx, "an alert was not delivered, and has been given up", "error", failure, "body", message.Body)
	default:
		log.WarnContext(ctx, "an alert was not delivered, and will be tried again", "error", failure)
		wait := min(firstWait<<min(message.Attempts-1, 20), longestWait)
		_, err = m.write(ctx, "UPDATE vintage_alert_messages SET error = ?, claimed = false, due_at = ? WHERE id = ? AND attempts = ?",
			naming.Storable(failure.Error()), store.At(m.meta.Now().Add(wait)), message.ID, message.Attempts)
		return err
	}
	_, err = m.write(ctx, "DELETE FROM vintage_alert_messages WHERE id = ?", message.ID)
	return err
}

// retryNow ends the waits of an alert's messages, once there is reason to think that they will be accepted.
func (m *Manager) retryNow(ctx context.Context, alertID string) error {
	_, err := m.write(ctx, "UPDATE vintage_alert_messages SET due_at = ? WHERE alert_id = ? AND NOT claimed", m.meta.Stamp(), alertID)
	return err
}

// write runs one statement on messages. It joins the queue of SQLite's writers, and takes a lock that nothing else wants.
func (m *Manager) write(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = m.db.Update(ctx, "alert message "+naming.NewID(), func(ctx context.Context) error {
		changed, err = m.db.Exec(ctx, query, args...)
		return err
	})
	return changed, err
}

// post makes one attempt. Its error has neither the address's path and query, nor anything that the receiver wrote.
func (m *Manager) post(ctx context.Context, alert *alertRow, id, body string) error {
	to, err := m.endpointOf(alert)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTime)
	defer cancel()
	request, err := signed(ctx, to, id, body)
	if err != nil {
		return err
	}
	client := http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 1 << 16},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return unanswered(ctx, err)
	}
	defer response.Body.Close()
	switch response.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("the receiver answered %d, and redirects are not followed: give the final address", response.StatusCode)
	}
	return fmt.Errorf("the receiver answered %d", response.StatusCode)
}

func unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("the receiver did not answer within %s", sendTime)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("the receiver could not be reached: %.200s", err.Error())
}

// signed is the request as Standard Webhooks specifies it. Its time is the real one, which the receiver checks.
func signed(ctx context.Context, to endpoint, id, body string) (*http.Request, error) {
	signer, err := webhooks.NewWebhook(to.Secret)
	if err != nil {
		return nil, err
	}
	id, now := "msg_"+id, time.Now()
	signature, err := signer.Sign(id, now, []byte(body))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	return request, nil
}

// Test sends a trial message now, and does not try again.
func (m *Manager) Test(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	alert, err := m.existing(ctx, who, ref)
	if err != nil {
		return err
	}
	body := m.encode(catalogtype.AlertMessage{
		Type: "alert.test", Text: "this is a trial of the alert " + alert.Name, Data: catalogtype.AlertData{Space: alert.Space},
	})
	if err := m.post(ctx, alert, naming.NewID(), body); err != nil {
		return fault.Unavailable("the trial of %s was not delivered: %v", alert.Name, err)
	}
	return m.retryNow(ctx, alert.ID)
}
