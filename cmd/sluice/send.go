package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/jsonlines"
)

const (
	// sendBytes is the size at which a request is sent. It is well under the server's limit, to leave room for a long
	// message.
	sendBytes = 8 << 20
	// tooManyBytes is over the server's limit. A message that has not ended by then is sent anyway, for the server to
	// refuse.
	tooManyBytes = 33 << 20
)

func (a *app) sendCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "send SOURCE FILE",
		Short:   "Put JSON messages into the buffer of a source with `http: true`",
		Example: "  sluice send sensors readings.jsonl\n  tail -n 100 app.log | sluice send logs -",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
				in := cmd.InOrStdin()
				if args[1] != "-" {
					file, err := os.Open(a.path(args[1]))
					if err != nil {
						return fault.Invalidf("%w; name a file of JSON lines, or - for standard input", err)
					}
					defer file.Close() //nolint:errcheck // it is only read
					in = file
				}
				sent, err := sendLines(ctx, c, args[0], bufio.NewReader(in))
				if err != nil && sent > 0 {
					err = fmt.Errorf("after %s: %w", count(sent, "message"), err)
				}
				return a.done(err, "sent %s to %s", count(sent, "message"), args[0])
			})(cmd, args)
		},
	}
}

func sendLines(ctx context.Context, c *client.Client, source string, in *bufio.Reader) (sent int64, err error) {
	for {
		text, last, err := readRequest(in)
		if err != nil {
			return sent, err
		}
		request := client.Request{Path: []string{"sources", source, "events"}, Body: client.Lines(text)}
		receipt, err := client.Get[contract.Receipt](ctx, c, request)
		sent += int64(receipt.Accepted)
		if err != nil || last {
			return sent, err
		}
	}
}

// readRequest reads about sendBytes, up to the end of a message, and reports whether the input has ended.
func readRequest(in *bufio.Reader) (text []byte, last bool, err error) {
	for {
		line, err := in.ReadBytes('\n')
		text = append(text, line...)
		if errors.Is(err, io.EOF) {
			return text, true, nil
		}
		if err != nil {
			return nil, false, err
		}
		if len(text) < sendBytes {
			continue
		}
		next, _ := in.Peek(64) // the next read meets any error again
		if endsMessage(line, next) || len(text) > tooManyBytes {
			return text, false, nil
		}
	}
}

// endsMessage reports whether a line is the last of a message, by what it ends in and what follows it.
func endsMessage(line, next []byte) bool {
	line, next = bytes.TrimSpace(line), bytes.TrimSpace(next)
	if len(line) == 0 || len(next) == 0 {
		return false
	}
	return !jsonlines.LeavesOpen(line) && !jsonlines.Continues(next)
}
