package types

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
)

const maxOffsetHours = 15

var (
	// The first two count hours east of Greenwich. The form of POSIX, as in GMT+3 or +03:00, counts them west.
	hoursEast    = regexp.MustCompile(`^[+-]?\d\d?(\.\d+)?$`)
	intervalEast = regexp.MustCompile(`^INTERVAL '([+-]?)(\d\d?)(?::([0-5]\d)(?::00)?| HOURS?)'$`)
	posixWest    = regexp.MustCompile(`^(?:[A-Z]{3,6}|<[-+:\d]+>)?([+-]?)(\d\d?)(?::([0-5]\d))?$`)

	zoneWord = regexp.MustCompile(`[a-z]+`)
	// notZones are files that lie among the zones.
	notZones = regexp.MustCompile(`(?i)^(local|posix|right|factory|$)`)
)

// abbreviations are the common ones of PostgreSQL, in hours east. They include all that are also the name of a zone.
var abbreviations = map[string]int{
	"WET": 0, "BST": 1, "CET": 1, "MET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
	"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "HST": -10,
}

// SessionZone reads a value of the setting TimeZone. The zone's name reads as the same zone again.
func SessionZone(name string) (*time.Location, error) {
	minutes, ok := offsetIn(intervalEast, strings.ToUpper(name))
	if hoursEast.MatchString(name) {
		hours, _ := strconv.ParseFloat(name, 64) // These are digits.
		minutes, ok = int(hours*60), hours*60 == math.Trunc(hours*60) && math.Abs(hours) <= maxOffsetHours
		if !ok {
			return nil, unknownZone(name)
		}
	}
	if !ok {
		return loadZone(name)
	}
	size := max(minutes, -minutes)
	clock := strings.TrimSuffix(fmt.Sprintf("%02d:%02d", size/60, size%60), ":00")
	if minutes < 0 {
		return loadZone("<-" + clock + ">+" + clock)
	}
	return loadZone("<+" + clock + ">-" + clock)
}

// ZoneInQuery reads what follows AT TIME ZONE. There, CET is always an hour ahead, while the session's zone CET has a summer time.
func ZoneInQuery(name string) (*time.Location, error) {
	if hours, ok := abbreviations[strings.ToUpper(name)]; ok {
		return time.FixedZone(name, hours*3600), nil
	}
	return loadZone(name)
}

func loadZone(name string) (*time.Location, error) {
	upper := strings.ToUpper(name)
	minutes, fixed := offsetIn(posixWest, upper)
	switch {
	case fixed && minutes == 0 || slices.Contains([]string{"UTC", "GMT", "ETC/UTC", "Z"}, upper):
		return time.UTC, nil
	case fixed:
		return time.FixedZone(upper, -60*minutes), nil
	}
	for _, spelling := range []string{usualSpelling(name), upper, name} {
		if zone, err := time.LoadLocation(spelling); err == nil && !notZones.MatchString(name) {
			return zone, nil
		}
	}
	return nil, unknownZone(name)
}

func unknownZone(name string) error {
	return sqlstate.InvalidParameter.Errorf("time zone %s not recognized: give UTC, or a name such as Europe/Paris", fault.Quote(name))
}

// offsetIn reads the sign, hours and minutes that a pattern captures.
func offsetIn(pattern *regexp.Regexp, text string) (minutes int, ok bool) {
	m := pattern.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	offset, _ := time.ParseDuration(m[1] + m[2] + "h" + cmp.Or(m[3], "0") + "m") // These are digits.
	return int(offset.Minutes()), offset.Abs() <= maxOffsetHours*time.Hour
}

// usualSpelling gives a name the letter case that nearly all of IANA's have, since Go cannot list them.
func usualSpelling(name string) string {
	return zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		switch word {
		case "us", "gmt":
			return strings.ToUpper(word)
		case "au", "es", "of":
			return word
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
}

// FixedOffset is how far a zone's clocks are ahead of UTC, if that has never changed.
func FixedOffset(zone *time.Location) (_ time.Duration, ok bool) {
	at := time.Unix(0, 0).In(zone)
	start, end := at.ZoneBounds()
	_, seconds := at.Zone()
	return time.Duration(seconds) * time.Second, start.IsZero() && end.IsZero()
}

// Instant is when a zone's clocks show what clock shows in UTC. Where they skip or repeat that time, it is
// the later reading, as in PostgreSQL.
func Instant(clock time.Time, zone *time.Location) time.Time {
	offsetAt := func(at time.Time) time.Duration {
		_, seconds := at.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(clock.Add(-24*time.Hour)), offsetAt(clock.Add(24*time.Hour))
	if offsetAt(clock.Add(-after)) == after {
		return clock.Add(-after)
	}
	return clock.Add(-before)
}
