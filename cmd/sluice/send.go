package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
)

// sendBytes is well under a request's limit, and leaves room for a long line.
const sendBytes = 8 << 20

func (a *app) sendCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "send SOURCE FILE",
		Short:   "Put JSON lines into the buffer of a source with `http: true`",
		Example: "  sluice send sensors readings.jsonl\n  tail -n 100 app.log | sluice send logs -",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
				in := cmd.InOrStdin()
				if args[1] != "-" {
					file, err := os.Open(a.folder(args[1]))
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
		text, err := io.ReadAll(io.LimitReader(in, sendBytes))
		rest, end := in.ReadBytes('\n')
		if !errors.Is(end, io.EOF) {
			err = cmp.Or(err, end)
		}
		if err != nil {
			return sent, err
		}
		receipt, err := client.Get[service.Receipt](ctx, c, client.Request{Path: []string{"sources", source, "events"}, Body: client.Lines(append(text, rest...))})
		if sent += int64(receipt.Accepted); err != nil || end != nil {
			return sent, err
		}
	}
}
