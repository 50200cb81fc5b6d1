package meta

import (
	"context"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// settleTime is how long such a table waits after a change, so that a burst becomes one run.
const settleTime = time.Second

// retryTime is how long it waits after a run that was cut short.
const retryTime = time.Minute

// NextTimes returns the first count times after the given one at which a five-field cron
// expression falls, in UTC. If both days are given, either will do, and Sunday is 0 or 7.
func NextTimes(schedule string, after time.Time, count int) ([]time.Time, error) {
	refuse := func(reason string) error {
		return fault.Invalid("", `%s %s: write five cron fields such as "0 3 * * *", or %q`, fault.Quote(schedule), reason, catalogtype.OnInputs)
	}
	if len(schedule) > 500 || len(strings.Fields(schedule)) != 5 || strings.Contains(schedule, "=") {
		return nil, refuse("is not a schedule")
	}
	parsed, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom).
		WithMaxSearchYears(9). // 29 February can be eight years away.
		Parse("CRON_TZ=UTC " + schedule)
	if err != nil {
		return nil, refuse("is not a schedule (" + err.Error() + ")")
	}
	times := make([]time.Time, min(max(count, 0), 100))
	for i := range times {
		after = parsed.Next(after.UTC())
		if after.IsZero() {
			return nil, refuse("never comes")
		}
		if after.Year() > 9999 {
			return nil, fault.Invalid("", "times after the year 9999 cannot be shown: start from an earlier one")
		}
		times[i] = after
	}
	return times, nil
}

// CheckSchedule refuses text that is neither empty nor a schedule.
func CheckSchedule(schedule string) error {
	if schedule == "" || schedule == catalogtype.OnInputs {
		return nil
	}
	_, err := NextTimes(schedule, time.Unix(0, 0), 1)
	return err
}

// Scheduled tells whether t has a schedule that is in force.
func (t *Table) Scheduled() bool {
	return t.Schedule != "" && t.State == catalogtype.Active && t.Enabled && t.Shape.Buildable && !t.Shape.Paused
}

// Reschedule sets when t is next due, counting from now, so nothing is back-filled.
func (t *Table) Reschedule(now time.Time) {
	t.DueAt = 0
	if !t.Scheduled() {
		return
	}
	if t.Schedule == catalogtype.OnInputs {
		t.DueAt = store.At(now.Add(settleTime))
	} else if times, err := NextTimes(t.Schedule, now, 1); err == nil {
		t.DueAt = store.At(times[0])
	}
}

// WakeDependents makes due the tables that rebuild when t changes, directly or through live tables.
func (m *Store) WakeDependents(ctx context.Context, t *Table) error {
	seen := map[string]bool{}
	for pending := []string{t.ID}; len(pending) > 0; pending = pending[1:] {
		dependents, err := m.DependentsOf(ctx, pending[0])
		if err != nil {
			return err
		}
		for _, d := range dependents {
			if d.Shape.Live && !seen[d.ID] {
				seen[d.ID], pending = true, append(pending, d.ID)
			}
			if d.Schedule == catalogtype.OnInputs && d.DueAt == 0 && d.Scheduled() {
				d.Reschedule(m.Now())
				if err := m.DB.Save(ctx, &d, "due_at"); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Retry makes a table due again when a run for its inputs was cut short through no fault of its
// own. Nothing else would bring it that change.
func (m *Store) Retry(ctx context.Context, run *Run) error {
	if run.Cause != catalogtype.ByInputs {
		return nil
	}
	t, err := m.TableByID(ctx, run.TableID)
	if err != nil || t.Schedule != catalogtype.OnInputs || t.DueAt != 0 || !t.Scheduled() {
		return err
	}
	t.DueAt = store.At(m.Now().Add(retryTime))
	return m.DB.Save(ctx, t, "due_at")
}
