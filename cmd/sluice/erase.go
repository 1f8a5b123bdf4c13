package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

func subjectFlags(cmd *cobra.Command, s *contract.Subject) {
	flags := cmd.Flags()
	flags.StringVar(&s.Kind, "subject", "", "the `KIND` of person, as the sources declare it")
	flags.StringVar(&s.By, "by", "", "the `COLUMN` of that identifier, such as email")
	flags.BoolVar(
		&s.All,
		"all",
		false,
		"take the rows in doubt too: all with the identifier of --by, "+
			"and those of referenced keys that were once another's",
	)
}

const valueUsage = "their key or, with --by, another identifier; - reads it from standard input"

// peopleFlags name the people of an erasure.
type peopleFlags struct {
	values       []string
	file, column string
}

// fill puts the people into a request. It returns the line of each, if they come from a file.
func (f peopleFlags) fill(a *app, r *contract.ErasureRequest) (lines []int, err error) {
	list := peopleList{values: f.values}
	switch {
	case f.file != "":
		if list, err = a.readPeople(f.file, f.column, r.Subject); err != nil {
			return nil, err
		}
	case f.column != "":
		return nil, fault.Invalidf("--column is a column of the file of --values-from; for one of a table, use --by")
	case len(f.values) == 0:
		return nil, fault.Invalidf("name the person with --value, or a list of people with --values-from")
	case len(f.values) == 1:
		r.Value = f.values[0]
		return nil, readValue(&r.Subject)
	case slices.Contains(f.values, "-"):
		return nil, fault.Invalidf("--value - reads one person; `--values-from -` reads a list from standard input")
	}
	if len(list.values) > contract.MaxErasedPeople {
		return nil, fault.Invalidf("the list has %d people, and one erasure takes %d; split it",
			len(list.values), contract.MaxErasedPeople)
	}
	r.Values = list.values
	return list.lines, nil
}

// readValue reads the subject's value from standard input if it is "-", which keeps it out of the shell's history.
func readValue(s *contract.Subject) error {
	if s.Value != "-" {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, 1<<16))
	s.Value = strings.TrimRight(string(text), "\r\n")
	return err
}

func (a *app) eraseCommand() *cobra.Command {
	var r contract.ErasureRequest
	var people peopleFlags
	var resume, history bool
	cmd := &cobra.Command{
		Use:   "erase --subject KIND --value VALUE",
		Short: "Remove people from every table and old version, and keep them out",
		Example: "  sluice erase --subject customer --value 42 --dry-run\n" +
			"  sluice erase --subject customer --by email --value -\n" +
			"  sluice erase --subject customer --by email --values-from requests.txt",
		Args: cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			switch {
			case history:
				return list(ctx, a, c, route("erasures"), 0, a.out.certificates)
			case resume:
				request := client.Request{Method: http.MethodPost, Path: []string{"erasures", "resume"}}
				return list(ctx, a, c, request, 0, a.out.certificates)
			}
			lines, err := people.fill(a, &r)
			if err != nil {
				return err
			}
			request := client.Request{Path: []string{"erasures"}, Body: r}
			certificate, err := client.Get[contract.Certificate](ctx, c, request)
			err = show(a, certificate, err, func(c contract.Certificate) {
				a.out.certificate(c)
				a.out.linesNotFound(c, lines)
			})
			return failIf(certificate.Status == contract.ErasureIncomplete, err)
		}),
	}
	subjectFlags(cmd, &r.Subject)
	cmd.Flags().StringArrayVar(&people.values, "value", nil, valueUsage+"; may be repeated")
	cmd.Flags().StringVar(&people.file, "values-from", "",
		"a `FILE` with one value on each line, for up to 1,000 people; - is standard input")
	cmd.Flags().StringVar(&people.column, "column", "", "the `NAME` of the values' column, if that file has a header")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "say what would be done, and change nothing")
	cmd.Flags().BoolVar(&resume, "resume", false, "finish the erasures that were interrupted")
	cmd.Flags().BoolVar(&history, "list", false, "show the certificates of all erasures")
	cmd.MarkFlagsOneRequired("subject", "resume", "list")
	cmd.MarkFlagsMutuallyExclusive("subject", "resume", "list")
	cmd.MarkFlagsMutuallyExclusive("value", "values-from", "resume", "list")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	cmd.AddCommand(a.liftCommand())
	return cmd
}

func (a *app) liftCommand() *cobra.Command {
	var r contract.Lifting
	cmd := &cobra.Command{
		Use:   "lift [ERASURE NAME]",
		Short: "Remove the doubtful tombstones, or those of one name from one erasure",
		Long: "`sluice erase --list` shows each erasure's tombstones by name. " +
			"The rows that they kept out can be loaded again.",
		Example: "  sluice erase lift\n" +
			"  sluice erase lift 20240131T120000000-abcdef 'subject customer' --reason 'the number was given to a " +
			"new customer'",
		Args: noneOrExactly(2),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				r.Erasure, r.Name = args[0], args[1]
			}
			return fetch(ctx, a, c, client.Request{Path: []string{"erasures", "lift"}, Body: r}, a.out.lifted)
		}),
	}
	cmd.Flags().StringVar(&r.Reason, "reason", "", "why; required with a name")
	cmd.Flags().IntVar(&r.Entry, "entry", 0, "whose tombstones, by their `NUMBER` in the erasure's list")
	return cmd
}

func (p *printer) lifted(l contract.Lifted) {
	if l.Count == 0 {
		p.line("No tombstone is doubtful.")
		return
	}
	p.line("Lifted %s.", count(int64(l.Count), "tombstone"))
	if len(l.Tables) > 0 {
		p.line("These tables may lack rows: %s", strings.Join(l.Tables, ", "))
		p.line(
			"`sluice run --full` loads an overwritten table again. " +
				"An appended or merged one needs one run with `mode: overwrite`.",
		)
	}
}

func (a *app) subjectCommand() *cobra.Command {
	var s contract.Subject
	export := &cobra.Command{
		Use:   "export --subject KIND --value VALUE",
		Short: "Print all that the lake holds about a person, as JSON",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			if err := readValue(&s); err != nil {
				return err
			}
			request := client.Request{Path: []string{"subject-exports"}, Body: s}
			return fetch(ctx, a, c, request, func(e contract.SubjectExport) { a.out.json(e) })
		}),
	}
	subjectFlags(export, &s)
	export.Flags().StringVar(&s.Value, "value", "", valueUsage)
	must(export.MarkFlagRequired("subject"))
	must(export.MarkFlagRequired("value"))
	return group("subject", "Answer a person's request for access", export)
}
