package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/service"
)

func (a *app) glossaryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "glossary [TERM]",
		Short: "List the business glossary, or show a term with what it is linked to",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if optionalArg(args) == "" {
				return list(ctx, a, c, route("glossary"), 0, a.out.terms)
			}
			return fetch(ctx, a, c, route("glossary", args[0]), func(t service.LinkedTerm) {
				a.out.terms([]metadata.Term{t.Term})
				for _, id := range t.Links {
					a.out.line("  %s", id)
				}
			})
		}),
	}
	var synonyms []string
	define := &cobra.Command{
		Use:   "define TERM DEFINITION",
		Short: "Add a term, or change it",
		Args:  cobra.ExactArgs(2),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			var old metadata.Term
			err := replace(ctx, c, route("glossary", args[0]), &old, func(r *client.Request) {
				if synonyms != nil {
					old.Synonyms = synonyms
				}
				r.Method = http.MethodPut
				r.Body = metadata.Meaning{Definition: args[1], Synonyms: old.Synonyms}
			})
			return a.done(err, "Defined %s.", args[0])
		}),
	}
	define.Flags().StringArrayVar(&synonyms, "synonym", nil, "another word for it; repeat for several")
	cmd.AddCommand(define, &cobra.Command{
		Use:   "delete TERM",
		Short: "Delete a term that nothing is linked to",
		Args:  cobra.ExactArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			err := replace(ctx, c, route("glossary", args[0]), nil, func(r *client.Request) {
				r.Method = http.MethodDelete
			})
			return a.done(err, "Deleted %s.", args[0])
		}),
	})
	return cmd
}

// replace reads a resource into old, if it exists. It then lets change edit the request, and sends that with the
// resource's ETag as If-Match.
func replace(
	ctx context.Context,
	c *client.Client,
	r client.Request,
	old any,
	change func(*client.Request),
) (err error) {
	r.IfMatch, err = c.Do(ctx, r, old)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return err
	}
	change(&r)
	_, err = c.Do(ctx, r, nil)
	return err
}

func (p *printer) terms(terms []metadata.Term) {
	if len(terms) == 0 {
		p.line("The glossary is empty; add to it with `sluice glossary define TERM DEFINITION`.")
	}
	for _, t := range terms {
		p.line("%s: %s", strings.Join(append([]string{t.Name}, t.Synonyms...), ", "), t.Definition)
	}
}
