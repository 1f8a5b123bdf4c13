package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/examples"
)

// straightReports computes the example's two reports from its raw tables.
const straightReports = `
  reports:
    include: load
    steps:
      - name: star
        outputs:
          - {to: delivery.dim_component, sql: "select distinct component_id, component, material from raw.parts"}
          - {to: delivery.dim_product, sql: "select id, name, line from raw.products"}
          - to: delivery.fact_component_sales
            sql: |
              select customer_id, component_id, p.product_id, date_trunc('quarter', ordered) as quarter,
                quantity * pieces as pieces, quantity * pieces * cost as value
              from raw.orders o join raw.parts p using (product_id)
            anonymize:
              aggregate: {by: [component_id, product_id, quarter], measures: {pieces: sum(pieces), value: sum(value)}}
      - name: orders_by_age
        sql: |
          select c.id, 2025 - year(born) as age, line, date_trunc('month', ordered) as month,
            quantity, quantity * price as revenue
          from raw.orders o join raw.customers c on c.id = o.customer_id join raw.products p on p.id = o.product_id
        to: delivery.orders_by_age
        anonymize: {columns: {age: {ranges: [26, 41, 61]}}}
`

// otherUses matches the example's steps that neither report needs.
var otherUses = regexp.MustCompile(
	`(?m)^      - name: (ten_seconds|key_figures|service_sheets|experiment)\n(^        .*\n)+`,
)

const reportsChecksum = `select (select sum(hash(quarter, pieces, value)) from delivery.fact_component_sales) as a,
	(select sum(hash(age, line, month, quantity, revenue)) from delivery.orders_by_age) as b`

// vault compares the manufacturer's two reports through its vault with the same ones from its raw tables.
func vault(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		edits := []func(string) string{
			func(yaml string) string { return otherUses.ReplaceAllString(yaml, "") },
			func(yaml string) string { return yaml[:strings.Index(yaml, "  raw_vault:")] + straightReports },
		}
		var dirs, checksums [2]string
		var stored [2]float64
		var whole, reports [2]cost
		for i, edit := range edits {
			dirs[i] = filepath.Join(w.root, fmt.Sprint("lake", i))
			if err := writeManufacturer(dirs[i], edit); err != nil {
				return err
			}
		}
		for range s.rounds {
			for i, dir := range dirs {
				if err := w.runFromEmpty(ctx, &whole[i], dir); err != nil {
					return err
				}
				var err error
				if stored[i], err = megabytesIn(filepath.Join(dir, ".sluice", "lake")); err != nil {
					return err
				}
				if err := w.run(ctx, &reports[i], dir, "run", "reports", "--full"); err != nil {
					return err
				}
				query := exec.CommandContext(ctx, w.sluice, "query", reportsChecksum)
				query.Dir = dir
				query.Env = append(os.Environ(), w.env()...)
				checksum, err := query.Output()
				if err != nil {
					return err
				}
				checksums[i] = string(checksum)
			}
		}
		if checksums[0] != checksums[1] {
			return fmt.Errorf("the reports differ:\n%s%s", checksums[0], checksums[1])
		}
		card.ratio("the reports: time", "s", median(reports[0].seconds), median(reports[1].seconds), 2)
		card.ratio("from the files on: time", "s", median(whole[0].seconds), median(whole[1].seconds), 2)
		card.ratio("storage", "MB", stored[0], stored[1], 1.5)
		return nil
	})
}

// writeManufacturer writes the example, with reports that can run alone.
func writeManufacturer(dir string, edit func(string) string) error {
	if _, err := examples.Write("manufacturer", dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "sluice.yaml")
	yaml, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	includes := regexp.MustCompile(`(?m)^ +include: .*\n`)
	return os.WriteFile(path, []byte(includes.ReplaceAllString(edit(string(yaml)), "")), 0o600)
}

func megabytesIn(dir string) (total float64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += float64(info.Size()) / 1e6
		}
		return err
	})
	return total, err
}
