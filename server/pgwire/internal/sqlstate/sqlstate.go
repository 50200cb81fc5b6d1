// Package sqlstate has PostgreSQL's error codes, by which clients tell errors apart.
package sqlstate

import (
	"fmt"
	"regexp"
)

// Code is a five-character SQLSTATE.
type Code string

// The codes in use.
const (
	ProtocolViolation        Code = "08P01"
	NotSupported             Code = "0A000"
	Cardinality              Code = "21000"
	DataException            Code = "22000"
	OutOfRange               Code = "22003"
	InvalidDatetime          Code = "22007"
	DatetimeOverflow         Code = "22008"
	SubstringError           Code = "22011"
	DivisionByZero           Code = "22012"
	InvalidNtile             Code = "22014"
	InvalidNthValue          Code = "22016"
	InvalidRegularExpression Code = "2201B"
	InvalidLogarithm         Code = "2201E"
	InvalidPower             Code = "2201F"
	InvalidLimit             Code = "2201W"
	InvalidOffset            Code = "2201X"
	NotInRepertoire          Code = "22021"
	InvalidParameter         Code = "22023"
	InvalidEscape            Code = "22025"
	InvalidText              Code = "22P02"
	InvalidBinary            Code = "22P03"
	ActiveTransaction        Code = "25001"
	ReadOnly                 Code = "25006"
	NoTransaction            Code = "25P01"
	FailedTransaction        Code = "25P02"
	IdleInTransaction        Code = "25P03"
	UnknownStatement         Code = "26000"
	InvalidAuthorization     Code = "28000"
	InvalidPassword          Code = "28P01"
	UnknownCursor            Code = "34000"
	UnknownSavepoint         Code = "3B001"
	UnknownDatabase          Code = "3D000"
	UnknownSchema            Code = "3F000"
	SerializationFailure     Code = "40001"
	InvalidQuery             Code = "42000"
	InsufficientPrivilege    Code = "42501"
	Syntax                   Code = "42601"
	AmbiguousColumn          Code = "42702"
	UndefinedColumn          Code = "42703"
	UndefinedObject          Code = "42704"
	DuplicateAlias           Code = "42712"
	Grouping                 Code = "42803"
	Windowing                Code = "42P20"
	TypeMismatch             Code = "42804"
	CannotCast               Code = "42846"
	UndefinedFunction        Code = "42883"
	UndefinedTable           Code = "42P01"
	UndefinedParameter       Code = "42P02"
	DuplicateCursor          Code = "42P03"
	DuplicateStatement       Code = "42P05"
	InvalidColumnReference   Code = "42P10"
	InsufficientResources    Code = "53000"
	TooManyConnections       Code = "53300"
	LimitExceeded            Code = "54000"
	WrongState               Code = "55000"
	Canceled                 Code = "57014"
	Shutdown                 Code = "57P01"
	SystemError              Code = "58000"
	Internal                 Code = "XX000"
)

// Error is a failure as a client is told it.
type Error struct {
	Code    Code
	Message string
	// Position counts characters of the statement from 1. It is 0 if there is none.
	Position int
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error] with the code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Raise is the text with which SQL makes an engine fail, so that [Raised] finds the error again.
func (c Code) Raise(message string) string { return "<" + string(c) + " " + message + ">" }

var raised = regexp.MustCompile(`(?s)^(?:[^<']*|Conversion Error: Could not convert string ')<([0-9A-Z]{5}) (.*)>`)

// Raised finds the error in an engine's message, or returns nil.
func Raised(message string) *Error {
	if m := raised.FindStringSubmatch(message); m != nil {
		return &Error{Code: Code(m[1]), Message: m[2]}
	}
	return nil
}
