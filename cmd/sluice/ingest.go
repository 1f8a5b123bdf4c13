package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/glob"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) ingestCommand() *cobra.Command {
	var in executor.Ingestion
	var o executor.RunOptions
	var area string
	cmd := &cobra.Command{
		Use:   "ingest FILE --to ZONE.TABLE",
		Short: "Load a CSV, xlsx, JSON or Parquet file, with no definition needed",
		Long: "Load a file, or a quoted glob, into a table. Its columns are public in an open area and\n" +
			"unclassified in a protected one. A file of a declared source keeps that source's classes.\n" +
			"With --server, the files are uploaded.",
		Example: "  sluice ingest products.csv --to raw.products\n" +
			"  sluice ingest 'crm/*.jsonl' --to raw.contacts --area protected --append",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.File = args[0]
			in.Area = catalog.Area(area)
			if a.server != "" {
				return a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
					return a.upload(ctx, c, in, o.DryRun)
				})(cmd, args)
			}
			return a.inProject(cmd, executor.Options{Create: true},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					view := a.watch(&o)
					return view.finish(p.Ingest(ctx, who, in, o))
				})
		},
	}
	cmd.Flags().StringVar(&in.To, "to", "", "the table, as `ZONE.TABLE`")
	cmd.Flags().StringVar(&area, "area", "", "open or protected (default: the table's area, or open for a new one)")
	fileFlags(cmd, &in.FileOptions)
	cmd.Flags().BoolVar(&in.Append, "append", false, "add to the table's rows; a file is added only once")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "measure and judge, but commit nothing")
	forceFlag(cmd, &in.Force)
	must(cmd.MarkFlagRequired("to"))
	completeFlag(cmd, "area", "open", "protected")
	return cmd
}

// upload sends an ingest's files to the server, and shows its report.
func (a *app) upload(ctx context.Context, c *client.Client, in executor.Ingestion, dryRun bool) error {
	if in.Format == "iceberg" || strings.HasPrefix(in.File, "s3://") {
		return fault.Invalidf("only local files can be uploaded; declare an Iceberg table or S3 objects as a source")
	}
	files, err := filesToUpload(a.dir, in.File)
	if err != nil {
		return err
	}
	options := struct {
		To      string            `json:"to"`
		Area    catalog.Area      `json:"area,omitempty"`
		Append  bool              `json:"append"`
		Force   bool              `json:"force"`
		DryRun  bool              `json:"dry_run"`
		Format  string            `json:"format,omitempty"`
		Types   map[string]string `json:"types"`
		Pattern string            `json:"pattern"`
		executor.Dialect
	}{in.To, in.Area, in.Append, in.Force, dryRun, in.Format, in.Types, in.File, in.Dialect}
	form := client.Upload{Options: options, Files: files}
	return a.write(ctx, c, client.Request{Path: []string{"uploads"}, Body: form})
}

// filesToUpload finds and names the files as a local ingest does.
func filesToUpload(dir, pattern string) ([]client.UploadFile, error) {
	paths, err := glob.Expand(dir, pattern)
	if err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	var files []client.UploadFile
	var total int64
	for _, path := range paths {
		size, err := readableSize(path)
		if err != nil {
			return nil, fault.Invalidf("%w; check the path and its permissions", err)
		}
		total += size
		files = append(files, client.UploadFile{Path: path, Name: glob.Name(dir, path)})
	}
	if total > contract.MaxUploadBytes {
		return nil, contract.ErrUploadTooLarge
	}
	return files, nil
}

func readableSize(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	return info.Size(), nil
}
