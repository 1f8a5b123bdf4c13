// Package fault gives errors a kind, which decides exit codes and HTTP statuses.
package fault

import (
	"errors"
	"fmt"
)

// Kind is the category of an error.
type Kind int

// An error without a kind is Failed.
const (
	Failed          Kind = iota // the machine or the storage has failed
	Invalid                     // the usage, the definition or an input file is wrong
	NotFound                    // the named thing does not exist
	Denied                      // the policy has denied the action
	Conflict                    // someone else changed it first
	Unauthenticated             // the caller could not be identified
	Stale                       // the caller's copy is not the current one
	Unconditional               // the caller must say which copy it has, with If-Match
	Limit                       // the request would exceed a limit on time or size
	Data                        // the SQL is valid, but fails on the values that it meets
	Busy                        // there is no capacity now; the caller can try again later
)

var kindNames = [...]string{
	Failed: "error", Invalid: "invalid", NotFound: "not found", Denied: "denied", Conflict: "conflict",
	Unauthenticated: "unauthenticated", Stale: "stale", Unconditional: "unconditional", Limit: "over a limit",
	Data: "bad data", Busy: "busy",
}

func (k Kind) String() string { return kindNames[k] }

type kinded struct {
	error
	kind Kind
}

func (k kinded) Unwrap() error { return k.error }

// New formats an error of the given kind, as fmt.Errorf does.
func New(kind Kind, format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), kind}
}

// Invalidf reports bad usage or input. The message names the cause and the fix.
func Invalidf(format string, args ...any) error { return New(Invalid, format, args...) }

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if k, ok := errors.AsType[kinded](err); ok {
		return k.kind
	}
	return Failed
}
