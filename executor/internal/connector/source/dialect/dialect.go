// Package dialect holds the options that say how a source's files are written.
package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/fault"
)

// Dialect says how files are written. Options that are unset are guessed.
type Dialect struct {
	Separator string `json:"separator,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	// Sheet is a sheet's name or, if no sheet has that name, its position from 1.
	Sheet string `json:"sheet,omitempty"`
	// Skip is the number of lines above the header. Footer is the number of non-empty rows below the data.
	Skip       *int   `json:"skip,omitempty"`
	HeaderRows *int   `json:"header_rows,omitempty"`
	Footer     *int   `json:"footer,omitempty"`
	Decimal    string `json:"decimal,omitempty"`
	Thousands  string `json:"thousands,omitempty"`
	DateFormat string `json:"date_format,omitempty"`
	// DateFormats is by column.
	DateFormats map[string]string `json:"date_formats,omitempty"`
	Nulls       []string          `json:"nulls,omitempty"`
	// HivePartitioning adds a column for each partition folder, such as dt=2024-01-31. If it is unset, a note mentions
	// such folders.
	HivePartitioning *bool `json:"hive_partitioning,omitempty"`
	// FixedKeys declares that the keys of JSON objects are names, and not data.
	FixedKeys bool `json:"fixed_keys,omitempty"`
}

// None is the Thousands of numbers whose digits are not grouped.
const None = "none"

// ReadsFolders reports whether the names of folders give columns.
func ReadsFolders(d Dialect) bool { return d.HivePartitioning != nil && *d.HivePartitioning }

// Over returns d, with its unset options taken from base.
func Over(d, base Dialect) Dialect {
	formats := map[string]string{}
	for _, from := range []map[string]string{base.DateFormats, d.DateFormats} {
		for column, format := range from {
			formats[strings.ToLower(column)] = format
		}
	}
	if d.Nulls == nil {
		d.Nulls = base.Nulls
	}
	return Dialect{
		Separator:        cmp.Or(d.Separator, base.Separator),
		Encoding:         cmp.Or(d.Encoding, base.Encoding),
		Sheet:            cmp.Or(d.Sheet, base.Sheet),
		Skip:             cmp.Or(d.Skip, base.Skip),
		HeaderRows:       cmp.Or(d.HeaderRows, base.HeaderRows),
		Footer:           cmp.Or(d.Footer, base.Footer),
		Decimal:          cmp.Or(d.Decimal, base.Decimal),
		Thousands:        cmp.Or(d.Thousands, base.Thousands),
		DateFormat:       cmp.Or(d.DateFormat, base.DateFormat),
		DateFormats:      formats,
		Nulls:            d.Nulls,
		HivePartitioning: cmp.Or(d.HivePartitioning, base.HivePartitioning),
		FixedKeys:        d.FixedKeys || base.FixedKeys,
	}
}

var marks = map[string]string{
	"tab":       "\t",
	`\t`:        "\t",
	"comma":     ",",
	"semicolon": ";",
	"pipe":      "|",
	"space":     " ",
	"point":     ".",
}

// Checked validates d, and returns it with each option in its canonical spelling.
func Checked(d Dialect) (_ Dialect, err error) {
	d = Over(d, Dialect{})
	for _, mark := range []*string{&d.Separator, &d.Decimal, &d.Thousands} {
		*mark = cmp.Or(marks[*mark], *mark)
	}
	switch {
	case len(d.Separator) > 1 || strings.ContainsAny(d.Separator, "\"\r\n\x00") || !utf8.ValidString(d.Separator):
		return d, fault.Invalidf(
			"the separator %q is not usable; give one ASCII character other than a quote, or tab",
			d.Separator,
		)
	case !slices.Contains([]string{"", ".", ","}, d.Decimal):
		return d, fault.Invalidf(`decimal is %q; use "." or ","`, d.Decimal)
	case !slices.Contains([]string{"", ".", ",", " ", "'", None}, d.Thousands):
		return d, fault.Invalidf(`thousands is %q; use ",", ".", "'", space or none`, d.Thousands)
	case d.Decimal != "" && d.Decimal == d.Thousands:
		return d, fault.Invalidf("decimal and thousands are both %q; change one", d.Decimal)
	case slices.ContainsFunc([]*int{d.Skip, d.HeaderRows, d.Footer}, func(n *int) bool { return n != nil && *n < 0 }):
		return d, fault.Invalidf("skip, header_rows and footer count rows; give 0 or more")
	}
	d.Decimal = cmp.Or(d.Decimal, map[string]string{".": ",", ",": "."}[d.Thousands])
	if d.Encoding != "" {
		if _, err := Encoding(d.Encoding); err != nil {
			return d, err
		}
	}
	for column, format := range d.DateFormats {
		if d.DateFormats[column], err = dateFormat(format); err != nil {
			return d, err
		}
	}
	if d.DateFormat != "" {
		d.DateFormat, err = dateFormat(d.DateFormat)
	}
	return d, err
}

var (
	spelledOut = strings.NewReplacer(
		"YYYY", "%Y", "YY", "%y", "MMMM", "%B", "MMM", "%b", "MM", "%m", "DD", "%d", "M", "%m", "D", "%d")
	// A format must match all dateParts: it has only known directives, and a year, a month and a day.
	dateParts = []*regexp.Regexp{
		regexp.MustCompile(`^(?:[^%\x00]|%[YymbBdaAHIMSfpz])+$`),
		regexp.MustCompile(`%[Yy]`),
		regexp.MustCompile(`%[mbB]`),
		regexp.MustCompile(`%d`),
	}
)

func dateFormat(given string) (string, error) {
	format := strings.ReplaceAll(given, "%-", "%")
	if !strings.ContainsAny(format, "%:") {
		format = spelledOut.Replace(strings.ToUpper(format))
	}
	if slices.ContainsFunc(dateParts, func(part *regexp.Regexp) bool { return !part.MatchString(format) }) {
		return "", fault.Invalidf(
			"the date_format %q is not usable; write the day, the month and the year as in %s",
			given,
			"%d/%m/%Y or %b %d, %y",
		)
	}
	return format, nil
}

// Fix names an option both as a source's key and as a flag, for a message.
func Fix(key string) string { return "`" + key + "` (--" + strings.ReplaceAll(key, "_", "-") + ")" }
