package definition

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"

	"github.com/sluice-data/sluice/internal/fault"
)

// Transport says whether a peer speaks TLS, and who has signed its certificate.
type Transport struct {
	TLS    bool
	CAFile string
}

func (b *builder) transport(n *node) Transport {
	t := Transport{CAFile: n.get("ca_file").text()}
	t.TLS = valueOr(n.get("tls"), t.CAFile != "")
	if t.CAFile != "" && !t.TLS {
		b.add(n.at, "a ca_file is for TLS; remove it, or `tls: false`")
	}
	return t
}

// TLSConfig returns the client's TLS configuration, or nil without TLS. A relative CAFile is resolved against dir.
// Errors name peer, the key in the definition.
func (t Transport) TLSConfig(dir, peer string) (*tls.Config, error) {
	if !t.TLS {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile == "" {
		return config, nil
	}
	if !filepath.IsAbs(t.CAFile) {
		t.CAFile = filepath.Join(dir, t.CAFile)
	}
	pem, err := os.ReadFile(t.CAFile)
	config.RootCAs = x509.NewCertPool()
	if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fault.Invalidf("%s cannot be read as PEM certificates; correct %s's ca_file", t.CAFile, peer)
	}
	return config, nil
}
