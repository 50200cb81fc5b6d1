package catalogtype

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// Duration is a [time.Duration] that is written as text, such as 90s, 12h or 30d.
type Duration time.Duration

const day = 24 * time.Hour

func (d Duration) String() string {
	for _, unit := range []struct {
		length time.Duration
		suffix string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d != 0 && time.Duration(d)%unit.length == 0 {
			return strconv.FormatInt(int64(time.Duration(d)/unit.length), 10) + unit.suffix
		}
	}
	return time.Duration(d).String()
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if count, ok := strings.CutSuffix(string(text), "d"); ok {
		if days, dayErr := strconv.ParseUint(count, 10, 64); dayErr == nil && days <= uint64(math.MaxInt64/day) {
			parsed, err = time.Duration(days)*day, nil
		}
	}
	if err != nil || parsed < 0 {
		return fault.Invalid("", "%s is not a duration such as 90s, 12h or 30d", fault.Quote(string(text)))
	}
	*d = Duration(parsed)
	return nil
}
