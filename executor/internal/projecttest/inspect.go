package projecttest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/internal/contract"
)

// Describe returns a table's catalog entry.
func (p *Project) Describe(table string) catalog.Dataset {
	p.T.Helper()
	d, err := p.Service().Describe(p.T.Context(), Owner, contract.Ref{Name: table})
	Must(p.T, err)
	return d.Dataset
}

// AuditTrail verifies the audit trail and returns it, the newest entry first.
func (p *Project) AuditTrail() []catalog.AuditEntry {
	p.T.Helper()
	_, err := p.Service().VerifyAudit(p.T.Context(), Owner)
	Must(p.T, err)
	entries, err := p.Service().Guard.Trail.List(p.T.Context(), 0, 0)
	Must(p.T, err)
	return entries
}

// StateFiles returns the contents of the files under a folder of .sluice, by path.
func (p *Project) StateFiles(under string) map[string]string {
	p.T.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(
		filepath.Join(p.Dir, ".sluice", under),
		func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			found[path] = string(content)
			return err
		},
	)
	if !os.IsNotExist(err) {
		Must(p.T, err)
	}
	return found
}

// DecodedFiles returns the text of all files in .sluice, unsealed, whether or not a version needs them.
// Each value of a Parquet file is added in the form <value>.
func (p *Project) DecodedFiles() string {
	p.T.Helper()
	keyring, _, err := catalog.Read[struct{ Wrapped []byte }](
		p.T.Context(),
		p.Service().Store,
		catalog.Key{Kind: "setting", ID: "keyring"},
	)
	Must(p.T, err)
	keys, err := seal.OpenKeyring(p.KeyFile, keyring.Wrapped)
	Must(p.T, err)
	var all strings.Builder
	for path, content := range p.StateFiles("") {
		if strings.HasPrefix(content, "age-encryption.org") {
			plain, err := keys.Decrypt([]byte(content))
			Must(p.T, err)
			content = string(plain)
		}
		all.WriteString(content)
		if strings.HasSuffix(path, ".parquet") {
			file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
			Must(p.T, err)
			rows := make([]parquet.Row, file.NumRows())
			if _, err := parquet.NewReader(file).ReadRows(rows); !errors.Is(err, io.EOF) {
				Must(p.T, err)
			}
			for _, row := range rows {
				for _, value := range row {
					fmt.Fprintf(&all, "<%s>", value)
				}
			}
		}
	}
	return all.String()
}

// WantVerified verifies the lake, and ends the test if anything is wrong with it.
func (p *Project) WantVerified() executor.Verification {
	p.T.Helper()
	v, err := p.Verify(p.T.Context(), Owner)
	Must(p.T, err)
	if len(v.Findings) > 0 {
		p.T.Fatalf("verify finds %+v", v.Findings)
	}
	return v
}
