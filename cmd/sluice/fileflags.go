package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
)

// fileFlags adds the flags that say how files are read.
func fileFlags(cmd *cobra.Command, o *executor.FileOptions) {
	flags := cmd.Flags()
	flags.StringVar(&o.Format, "format", "",
		"csv, xlsx, jsonl, json, parquet or iceberg (default: by the file's extension)")
	flags.StringVar(&o.Separator, "separator", "", "the `CHARACTER` between cells, or tab (default: guessed)")
	flags.StringVar(&o.Encoding, "encoding", "",
		"the `NAME` of the text's encoding, such as windows-1250 (default: guessed)")
	flags.StringVar(&o.Sheet, "sheet", "", "the sheet of a workbook, by `NAME` or by position from 1")
	flags.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK`, . or , (default: guessed)")
	flags.StringVar(&o.Thousands, "thousands", "",
		"the `MARK` between groups of digits, space or none (default: guessed)")
	flags.StringArrayVar(&o.Nulls, "nulls", nil, "a `TEXT` that stands for NULL; may be repeated")
	flags.BoolVar(&o.FixedKeys, "fixed-keys", false, "the keys of JSON objects are names, and not data")
	flags.BoolFunc("hive-partitioning", "add the columns that folders such as dt=2024-01-31 give",
		func(value string) error {
			wanted, err := strconv.ParseBool(value)
			if err != nil {
				return errors.New("give true or false")
			}
			o.HivePartitioning = &wanted
			return nil
		})
	rows := func(name string, target **int, usage string) {
		flags.Func(name, usage+" (default: guessed)", func(value string) error {
			n, err := strconv.Atoi(value)
			*target = &n
			if err != nil {
				return errors.New("give a whole number")
			}
			return nil
		})
	}
	rows("skip", &o.Skip, "there are `N` lines above the header")
	rows("header-rows", &o.HeaderRows, "`N` rows name the columns; 0 for none")
	rows("footer", &o.Footer, "`N` rows below the data are to be left out")
	o.DateFormats = map[string]string{}
	o.Types = map[string]string{}
	flags.Func("date-format", "`[COLUMN=]FORMAT` of dates, such as %d/%m/%Y; may be repeated",
		func(value string) error {
			if at := strings.LastIndex(value, "="); at >= 0 {
				o.DateFormats[value[:at]] = value[at+1:]
			} else {
				o.DateFormat = value
			}
			return nil
		})
	flags.Func("type", "`COLUMN=TYPE`, such as zip=string; may be repeated", func(value string) error {
		at := strings.LastIndex(value, "=")
		if at < 0 {
			return errors.New("write COLUMN=TYPE")
		}
		o.Types[value[:at]] = value[at+1:]
		return nil
	})
	completeFlag(cmd, "format", "csv", "xlsx", "jsonl", "json", "parquet", "iceberg")
}
