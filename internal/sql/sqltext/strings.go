package sqltext

import "regexp"

var (
	fraction  = regexp.MustCompile(`^\s*[-+]?[\d_]*(\.[\d_]*[1-9]|[\d._][eE]-)`)
	timeOfDay = regexp.MustCompile(`^\s*-?\d+\D\d+\D\d+\D.*\d:\d`)
	nanos     = regexp.MustCompile(`:\d\d\.\d{6}\d*[1-9]`)
)

// HasFraction tells whether a string's value may be a number that is not whole, which an engine could round.
func HasFraction(value string) bool { return fraction.MatchString(value) }

// HasTime tells whether a string's value may be a date with a time of day, which an engine could cut.
func HasTime(value string) bool { return timeOfDay.MatchString(value) }

// HasNanoseconds tells whether a string's value is a time that is finer than a microsecond.
func HasNanoseconds(value string) bool { return HasTime(value) && nanos.MatchString(value) }
