// Package sqlstate gives errors the codes by which PostgreSQL's clients tell them apart.
package sqlstate

import "fmt"

// Code is a SQLSTATE.
type Code string

// The codes that Sluice sends.
const (
	ProtocolViolation     Code = "08P01"
	NotSupported          Code = "0A000"
	BadData               Code = "22000"
	BadEncoding           Code = "22021"
	BadSetting            Code = "22023"
	BadText               Code = "22P02"
	BadBinary             Code = "22P03"
	InTransaction         Code = "25001"
	ReadOnly              Code = "25006"
	NoTransaction         Code = "25P01"
	FailedTransaction     Code = "25P02"
	IdleInTransaction     Code = "25P03"
	UnknownStatement      Code = "26000"
	NotAuthorized         Code = "28000"
	BadPassword           Code = "28P01"
	UnknownCursor         Code = "34000"
	UnknownSavepoint      Code = "3B001"
	UnknownDatabase       Code = "3D000"
	TryAgain              Code = "40001"
	InvalidSQL            Code = "42000"
	Denied                Code = "42501"
	Syntax                Code = "42601"
	UnknownColumn         Code = "42703"
	UnknownObject         Code = "42704"
	UnknownFunction       Code = "42883"
	UnknownTable          Code = "42P01"
	UnknownParameter      Code = "42P02"
	DuplicateCursor       Code = "42P03"
	DuplicateStatement    Code = "42P05"
	AmbiguousTable        Code = "42P09"
	InsufficientResources Code = "53000"
	TooManyConnections    Code = "53300"
	OverLimit             Code = "54000"
	WrongState            Code = "55000"
	FixedSetting          Code = "55P02"
	Cancelled             Code = "57014"
	Shutdown              Code = "57P01"
	IdleSession           Code = "57P05"
	Internal              Code = "XX000"
)

// Error is an error as a client gets it.
type Error struct {
	Code    Code
	Message string
	Hint    string
}

func (e *Error) Error() string { return e.Message }

// Errorf formats an error with this code. The message names the cause and the fix.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}
