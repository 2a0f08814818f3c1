package edge

import (
	"regexp"
	"strings"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/text"
)

// The line's format is unknown, so whatever might be a query, a parameter's
// value or an address goes.
var (
	queryPattern   = regexp.MustCompile(`([?=])(?:\\.|[^\s"])+`)
	addressPattern = regexp.MustCompile(`\d{1,3}([.-]\d{1,3}){3}(\.\d+)*|(?i)[0-9a-f:]*::[0-9a-f:.]*|([0-9a-f]{1,4}:){5,}[0-9a-f]*`)
	pathPattern    = regexp.MustCompile(`(^|[^0-9A-Za-z])/[^\s"]+`)
)

// mask returns the start of a line, fit to be shown and stored.
func mask(line []byte, secretPaths bool) string {
	const shown, examined = 200, 1024
	line = logformat.Trim(line)
	// UTF-16 without a byte-order mark has a zero after each digit of an address.
	s := strings.NewReplacer("\x00", "", "\t", " ").Replace(string(line[:min(len(line), examined)]))
	s = addressPattern.ReplaceAllString(queryPattern.ReplaceAllString(s, "$1…"), "ADDRESS")
	if secretPaths {
		s = pathPattern.ReplaceAllString(s, "$1/…")
	}
	if len(s) > shown {
		s = strings.ToValidUTF8(s[:shown], "") + "…"
	}
	return text.Printable(s)
}
