package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
)

func (a *app) blobCommand() *cobra.Command {
	var by, column, output string
	get := &cobra.Command{
		Use:               "get TABLE VALUE --output FILE",
		Short:             "Fetch one blob, as a query of its table",
		Example:           "  sluice blob get raw.photos photos/0001.jpg --output 0001.jpg",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.complete(tables),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
				body := map[string]string{"value": args[1], "by": by, "column": column}
				content, err := c.Bytes(ctx, client.Request{Path: []string{"datasets", args[0], "blob"}, Body: body})
				if err != nil {
					return err
				}
				if output == "-" {
					_, err = cmd.OutOrStdout().Write(content)
					return err
				}
				err = writeNew(a.path(output), content)
				return a.done(err, "wrote %s to %s", count(int64(len(content)), "byte"), output)
			})(cmd, args)
		},
	}
	get.Flags().StringVarP(&output, "output", "o", "", "a new `file`, or - for standard output")
	get.Flags().StringVar(&by, "by", "name", "the `column` that has the value")
	get.Flags().StringVar(&column, "column", "content", "the `column` that has the blob")
	must(get.MarkFlagRequired("output"))
	return group("blob", "Fetch the contents of unstructured files", get)
}

// writeNew creates a file that only its owner can read, since the blob may be protected.
func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fault.Invalidf("%w; name a new file in a folder that you may write", err)
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
