package sqlsource

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// OptionAuthority is the URL's option for a file of the certificates to trust, in place of the system's.
const OptionAuthority = "sslrootcert"

// IsLoopback tells whether a host is this machine. Any other needs verified TLS, unless its URL says otherwise.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // A name gives the zero address.
	return strings.EqualFold(host, "localhost") || address.IsLoopback()
}

// VerifiesByDefault tells whether a URL that chooses no kind of TLS gets the verified one.
func VerifiesByDefault(address *url.URL) bool {
	return !IsLoopback(address.Hostname()) || address.Query().Has(OptionAuthority)
}

// TrustAuthority applies a URL's [OptionAuthority] to the TLS that the rest of it has chosen, which may be nil.
func TrustAuthority(config *tls.Config, file string) error {
	if file == "" {
		return nil
	}
	if config == nil || config.InsecureSkipVerify {
		return fault.Invalid("url", "the URL has %s, but another of its options turns verification off", OptionAuthority)
	}
	certificates, err := os.ReadFile(file)
	if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(certificates) {
		return fault.Invalid("url", "the URL's option %s must name a readable file of PEM certificates", OptionAuthority)
	}
	return nil
}

// tlsFailure goes by the text, since some drivers do not wrap the cause.
var tlsFailure = regexp.MustCompile(`\bTLS\b|\btls: |\bx509: |support encryption`)

// AdviseOnTLS adds what to do to a failure's message, if it is one of TLS. Off is the URL's option that turns TLS off.
func AdviseOnTLS(message, off string) string {
	if off == "" || !tlsFailure.MatchString(message) {
		return message
	}
	return message + ". If a private authority signed the server's certificate, add " + OptionAuthority + "=FILE to the URL. " +
		"On a private network with no TLS, add " + off
}
