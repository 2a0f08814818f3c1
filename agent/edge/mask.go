package edge

import (
	"regexp"
	"strings"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/text"
)

var (
	queryPattern   = regexp.MustCompile(`\?(?:\\.|[^\s"])+`)
	addressPattern = regexp.MustCompile(`\d{1,3}([.-]\d{1,3}){3}(\.\d+)*|` +
		`(?i)[0-9a-f:]*::[0-9a-f:.]*|([0-9a-f]{1,4}:){5,}[0-9a-f]*`)

	// shapePattern matches, in its first group, what shows a line's layout and
	// says nothing of a person, and otherwise any word or number.
	shapePattern = regexp.MustCompile(`(` + strings.Join([]string{
		`\d{1,2}/[A-Z][a-z]{2}/\d{4}(?::\d\d){3}(?: [+-]\d{4})?`,
		`\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d:\d\d|\b)`,
		`\d\d:\d\d:\d\d\b`,
		`(?:ADDRESS|GET|HEAD|POST|HTTP/\d(?:\.\d)?|https?|Mozilla)\b`,
		`"@?[A-Za-z_.-]{1,32}":`,  // a JSON key
		`(?:^| )[a-z_]{1,20}=`,    // a logfmt key
		`[ |,:"][1-5]\d\d[ |,"}]`, // a status
	}, "|") + `)|[\pL\pN]+`)

	// A few words with no address, time or path among them are no record of anyone.
	prosePattern  = regexp.MustCompile(`^(([A-Z]?[a-z]{1,12}|\d{1,2})[.,!]?( |$)){1,12}$`)
	secretPattern = regexp.MustCompile(`(?i)bearer|basic|token|secret|pass|key|auth|cookie|user|log(ged|in)`)
)

// mask returns the start of a line, fit to be shown and stored. The line's
// format is unknown, so any word may be a name or a secret: each becomes "x",
// and each number "N".
func mask(line []byte) string {
	const shown, examined = 200, 1024
	line = logformat.Trim(line)
	// UTF-16 without a byte-order mark has a zero after each digit of an address.
	s := strings.NewReplacer("\x00", "", "\t", " ").Replace(string(line[:min(len(line), examined)]))
	if prosePattern.MatchString(s) && !secretPattern.MatchString(s) {
		return s
	}
	s = shapeOf(addressPattern.ReplaceAllString(queryPattern.ReplaceAllString(s, "?…"), "ADDRESS"))
	if len(s) > shown {
		s = strings.ToValidUTF8(s[:shown], "") + "…"
	}
	return text.Printable(s)
}

func shapeOf(s string) string {
	var shape strings.Builder
	done := 0
	for _, match := range shapePattern.FindAllStringSubmatchIndex(s, -1) {
		start, end, isLayout := match[0], match[1], match[2] >= 0
		if isLayout {
			continue
		}
		shape.WriteString(s[done:start])
		if strings.Trim(s[start:end], "0123456789") == "" {
			shape.WriteByte('N')
		} else {
			shape.WriteByte('x')
		}
		done = end
	}
	return shape.String() + s[done:]
}
