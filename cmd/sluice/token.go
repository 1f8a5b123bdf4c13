package main

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/token"
)

func (a *app) tokenCommand() *cobra.Command {
	var r contract.TokenRequest
	create := &cobra.Command{
		Use:               "create USER",
		Short:             "Issue a token for a user of the definition; it is shown only once",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(users),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			r.User = args[0]
			return fetch(ctx, a, c, client.Request{Path: []string{"tokens"}, Body: r}, func(issued service.Issued) {
				a.out.line("%s", issued.Secret)
				a.err.line("It has the id %s, and expires at %s.", issued.ID, formatTime(issued.Expires))
			})
		}),
	}
	create.Flags().StringVar(&r.Expires, "expires", "30d", "its lifetime, up to 366d")
	create.Flags().StringVar(&r.Note, "note", "", "what it is for")
	return group("token", "Issue, list and revoke the server's tokens", create, &cobra.Command{
		Use:   "list [USER]",
		Short: "List one user's tokens, or everyone's",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			r := client.Request{Path: []string{"tokens"}, Query: map[string]string{"user": optionalArg(args)}}
			return list(ctx, a, c, r, 0, a.out.tokens)
		}),
	}, &cobra.Command{
		Use:   "revoke ID",
		Short: "End a token at once",
		Args:  cobra.ExactArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			_, err := c.Do(ctx, client.Request{Method: http.MethodDelete, Path: []string{"tokens", args[0]}}, nil)
			return a.done(err, "Revoked %s.", args[0])
		}),
	})
}

func (p *printer) tokens(all []token.Token) {
	rows := [][]string{{"id", "user", "state", "note"}}
	for _, t := range all {
		state := "expires " + formatTime(t.Expires)
		if !t.Revoked.IsZero() {
			state = "revoked " + formatTime(t.Revoked)
		} else if time.Now().After(t.Expires) {
			state = "expired " + formatTime(t.Expires)
		}
		rows = append(rows, []string{t.ID, t.User, state, t.Note})
	}
	p.table(rows, nil)
}
