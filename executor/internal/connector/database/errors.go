package database

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/sluice-data/sluice/internal/fault"
)

// advice is what Sluice says in place of a server's message.
type advice struct {
	kind fault.Kind
	text string
}

// tryLater ends the advice for a failure that passes.
const tryLater = "try again later"

var (
	badLogin    = advice{fault.Invalid, "the server refuses the user or the password; correct the variable"}
	noDatabase  = advice{fault.Invalid, "the server has no such database for this user; correct the variable"}
	noPrivilege = advice{fault.Invalid, "the user lacks a privilege; have it granted"}
	noTable     = advice{fault.Invalid, "there is no such table; spell it as the server does, as TABLE or SCHEMA.TABLE"}
	noColumn    = advice{fault.Invalid, "a column does not exist; spell it as the server does, or add it to the table"}
	badSQL      = advice{
		fault.Invalid,
		"the server cannot run the SQL; try it there, as one SELECT whose columns have distinct names",
	}
	readOnlyViolation = advice{
		fault.Invalid,
		"that would write where only reading is allowed; a source's query must only read, " +
			"and a sink needs a writable server",
	}
	badValue = advice{
		fault.Data,
		"a value does not fit its column or function; cast it, or widen the column",
	}
	constraintViolation = advice{
		fault.Data,
		"a row breaks a constraint of the table; mend the rows, or drop such rows with an expectation",
	}
	locked     = advice{fault.Failed, "another session holds a lock on the table; " + tryLater}
	tooSlow    = advice{fault.Failed, "the statement took too long, or was cancelled; " + tryLater}
	notReady   = advice{fault.Failed, "the relation is not ready; if it is a materialized view, refresh it"}
	brokenView = advice{fault.Invalid, "the view reads what is gone, or what its definer may not read; mend the view"}
	unknown    = advice{fault.Failed, "look the code up, and see the server's log"}
)

// safeError marks an error that comes from Sluice rather than from a driver, and so is safe to show.
type safeError struct{ error }

// failed returns an error that is safe to show, for a failure while doing something. It returns nil for nil.
func (c *Conn) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	if shown, ok := errors.AsType[safeError](err); ok {
		return shown.error
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	what := fmt.Sprintf("cannot %s (%s, %s)", doing, c.product, c.variable)
	if code, found := c.explain(err); code != "" {
		return fault.New(found.kind, "%s: error %s: %s", what, code, found.text)
	}
	why := "the connection broke off, or the server does not offer the TLS or the sign-in that the URL asks for"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		why = "the host's name is unknown"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		why = "the server's certificate is not trusted; name its authority in SSL_CERT_FILE"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		why = "nothing listens at the host and port"
	} else if errors.Is(err, context.DeadlineExceeded) {
		why = "the server did not answer in time"
	}
	return fmt.Errorf("%s: %s; check the variable and the server", what, why)
}
