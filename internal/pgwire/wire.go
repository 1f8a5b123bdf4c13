package pgwire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

const writeBufferBytes = 64 << 10

// errDisconnected means that nothing more can be sent to the client.
var errDisconnected = errors.New("the client has gone, or has stopped reading")

// wire sends and receives messages. After a write has failed, all later ones do.
type wire struct {
	socket  net.Conn
	in      *bufio.Reader
	decoder *pgproto3.Backend
	out     *bufio.Writer
}

func newWire(socket net.Conn, timeout time.Duration) *wire {
	in := bufio.NewReader(socket)
	decoder := pgproto3.NewBackend(in, nil)
	decoder.SetMaxBodyLen(maxPasswordBytes)
	out := bufio.NewWriterSize(deadlineWriter{socket, timeout}, writeBufferBytes)
	return &wire{socket: socket, in: in, decoder: decoder, out: out}
}

// deadlineWriter gives the client a time limit for each buffer's worth of bytes.
type deadlineWriter struct {
	socket  net.Conn
	timeout time.Duration
}

func (w deadlineWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		_ = w.socket.SetWriteDeadline(time.Now().Add(w.timeout))
		n, err := w.socket.Write(data[written:min(written+writeBufferBytes, len(data))])
		written += n
		if err != nil {
			return written, errDisconnected
		}
	}
	return written, nil
}

// send buffers a message. If it cannot be written, the next flush says so.
func (w *wire) send(message pgproto3.BackendMessage) {
	// Encoding fails only on more columns or bytes than a message can count, which the limits rule out.
	if encoded, err := message.Encode(w.out.AvailableBuffer()); err == nil {
		_, _ = w.out.Write(encoded)
	}
}

func (w *wire) flush() error { return w.out.Flush() }

// receive returns the next message, which is valid until the one after it is received.
func (w *wire) receive() (pgproto3.FrontendMessage, error) {
	message, err := w.decoder.Receive()
	return message, explainReadError(err)
}

func explainReadError(err error) error {
	if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
		return dialect.ErrTooLong
	}
	_, ofNetwork := errors.AsType[net.Error](err)
	switch {
	case err == nil || errors.Is(err, os.ErrDeadlineExceeded):
		return err
	case ofNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errDisconnected
	}
	return sqlstate.ProtocolViolation.Errorf(
		"a message is not of version 3 of PostgreSQL's protocol; use such a client",
	)
}

func (w *wire) stopReading() { _ = w.socket.SetReadDeadline(time.Unix(1, 0)) }

// readUntil makes reads fail once ctx has ended, or after a timeout unless that is 0. Calling undo lifts both.
func (w *wire) readUntil(ctx context.Context, timeout time.Duration) (undo func()) {
	if timeout > 0 {
		_ = w.socket.SetReadDeadline(time.Now().Add(timeout))
	}
	stopped := make(chan struct{})
	keepReading := context.AfterFunc(ctx, func() {
		w.stopReading()
		close(stopped)
	})
	return func() {
		if !keepReading() {
			<-stopped
		}
		_ = w.socket.SetReadDeadline(time.Time{})
	}
}

// watchForHangup calls a function if the client hangs up while a statement runs. Nothing may be received until the
// watch is stopped. It starts only after a moment, so that a small query does not pay for it.
func (w *wire) watchForHangup(onHangup func()) (stop func()) {
	ended := make(chan struct{})
	timer := time.AfterFunc(100*time.Millisecond, func() {
		defer close(ended)
		// What the client has sent ahead stays in the buffer. The watch ends if that is full.
		var err error
		for err == nil {
			_, err = w.in.Peek(w.in.Buffered() + 1)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
			onHangup()
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		w.stopReading()
		<-ended
		_ = w.socket.SetReadDeadline(time.Time{})
	}
}
