package pgwire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// extensionPrefix starts the startup parameters that ask for extensions of the protocol.
const extensionPrefix = "_pq_."

// handshake takes a client from its first byte to being signed in, within the timeout.
func (c *conn) handshake() (*pgproto3.StartupMessage, error) {
	ctx, cancel := context.WithTimeout(c.server.closing, c.server.Timeout)
	defer cancel()
	defer c.readUntil(ctx, 0)()
	startup, err := c.negotiate(ctx)
	if err == nil {
		err = c.signIn(ctx, startup)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errDisconnected
	}
	return startup, err
}

// negotiate answers requests for encryption, until the client says who it is.
func (c *conn) negotiate(ctx context.Context) (*pgproto3.StartupMessage, error) {
	encrypted := false
	for {
		message, err := c.decoder.ReceiveStartupMessage()
		if err != nil {
			return nil, explainReadError(err)
		}
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			if c.server.TLS != nil && !encrypted {
				return nil, sqlstate.NotAuthorized.Errorf("this server requires TLS; connect with sslmode=verify-full")
			}
			return message, nil
		case *pgproto3.CancelRequest: // many clients send it without TLS, and it has no token
			c.server.cancel(message.ProcessID, message.SecretKey)
			return nil, errDisconnected
		case *pgproto3.SSLRequest:
			if c.server.TLS != nil && !encrypted {
				encrypted = true
				err = c.startTLS(ctx)
			} else {
				err = c.answerByte('N')
			}
		default:
			err = c.answerByte('N')
		}
		if err != nil {
			return nil, err
		}
	}
}

func (c *conn) answerByte(answer byte) error {
	_ = c.out.WriteByte(answer)
	return c.flush()
}

// startTLS makes a new wire, so that nothing which came in clear before the handshake is read as if it came after.
func (c *conn) startTLS(ctx context.Context) error {
	if err := c.answerByte('S'); err != nil {
		return err
	}
	socket := tls.Server(c.socket, c.server.TLS)
	if err := socket.HandshakeContext(ctx); err != nil {
		return errDisconnected
	}
	c.wire = newWire(socket, c.server.Timeout)
	return nil
}

func (c *conn) signIn(ctx context.Context, startup *pgproto3.StartupMessage) error {
	c.user = startup.Parameters["user"]
	if database := cmp.Or(startup.Parameters["database"], c.user); database != pgcatalog.Database {
		return sqlstate.UnknownDatabase.Errorf(
			"database %q does not exist; connect to %q", database, pgcatalog.Database)
	}
	c.declineExtensions(startup)
	c.send(&pgproto3.AuthenticationCleartextPassword{})
	if err := c.flush(); err != nil {
		return err
	}
	message, err := c.receive()
	if err != nil {
		return err
	}
	password, ok := message.(*pgproto3.PasswordMessage)
	if !ok {
		return sqlstate.BadPassword.Errorf("the password is missing; give a token as the password")
	}
	c.session, err = c.server.backend.SignIn(ctx, c.user, password.Password)
	if fault.KindOf(err) == fault.Unauthenticated {
		return sqlstate.BadPassword.Errorf("%s", err)
	}
	return err
}

func (c *conn) declineExtensions(startup *pgproto3.StartupMessage) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, extensionPrefix) {
			extensions = append(extensions, name)
		}
	}
	if extensions != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{
			NewestMinorProtocol: startup.ProtocolVersion,
			UnrecognizedOptions: extensions,
		})
	}
}

// greet tells a client that has signed in what it needs to know of its connection.
func (c *conn) greet(startup *pgproto3.StartupMessage) error {
	c.send(&pgproto3.AuthenticationOk{})
	c.decoder.SetMaxBodyLen(maxMessageBytes)
	c.settings = settings.New(c.user)
	for _, setting := range requestedSettings(startup.Parameters) {
		if err := c.setInitial(setting); err != nil {
			return err
		}
	}
	c.settings = c.settings.AsInitial()
	c.committed = c.settings
	c.reportSettings()
	c.send(&pgproto3.BackendKeyData{ProcessID: c.processID, SecretKey: c.secret})
	return c.ready()
}

func (c *conn) setInitial(setting settings.Setting) error {
	if err := lex.CheckText(setting.Value); err != nil {
		return err
	}
	changed, err := c.settings.Set(setting.Name, []string{setting.Value}, false)
	// JDBC sends the zone of its machine, whether or not anyone has asked for it.
	if err != nil && strings.EqualFold(setting.Name, "timezone") {
		c.notify("NOTICE", err)
		return nil
	}
	c.settings = changed
	return err
}

// optionPattern matches "-c NAME=VALUE" and "--NAME=VALUE". In a value, a backslash escapes the next character.
var (
	optionPattern    = regexp.MustCompile(`(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)`)
	backslashPattern = regexp.MustCompile(`\\(.)`)
)

func requestedSettings(parameters map[string]string) (requested []settings.Setting) {
	for _, option := range optionPattern.FindAllStringSubmatch(parameters["options"], -1) {
		requested = append(requested, settings.Setting{
			Name:  strings.ReplaceAll(option[1], "-", "_"),
			Value: backslashPattern.ReplaceAllString(option[2], "$1"),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name != "user" && name != "database" && name != "options" && !strings.HasPrefix(name, extensionPrefix) {
			requested = append(requested, settings.Setting{Name: name, Value: parameters[name]})
		}
	}
	return requested
}

// secretBytes is the length of the secret for cancelling. Version 3.0 of the protocol has room for only four.
func secretBytes(startup *pgproto3.StartupMessage) int {
	if startup.ProtocolVersion == pgproto3.ProtocolVersion30 {
		return 4
	}
	return 32
}
