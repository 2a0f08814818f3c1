// Package tomlfile reads TOML that people write, with errors that give the line.
package tomlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/viewtally/viewtally/internal/text"
)

// Decode fills target from content. A key that target has no field for is an
// error, which suggests the nearest of keys. The name is for messages.
func Decode[T any](name, content string, target *T, keys ...string) error {
	err := toml.NewDecoder(strings.NewReader(content)).DisallowUnknownFields().Decode(target)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		key := first.Key()[len(first.Key())-1]
		if table := first.Key()[0]; table != key && slices.Contains(keys, key) {
			return fmt.Errorf("%s:%d: %q belongs above the first [[%s]]; move it there", name, line, key, table)
		}
		return fmt.Errorf("%s:%d: unknown setting %q%s", name, line, key, text.Suggest(key, keys))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if strings.HasPrefix(cause, "cannot decode") {
			cause = "the value is of the wrong kind" // the library names Go's types
		}
		lines := strings.Split(content, "\n")
		return fmt.Errorf(`%s:%d: %s, in %.60q; write "text" in quotes, numbers and true without, [lists] in brackets, and regular expressions in 'single quotes'`,
			name, line, cause, strings.TrimSpace(lines[min(line, len(lines))-1]))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// LineOf returns the number of the first line that has part outside a comment, or 1.
func LineOf(content, part string) int {
	for i, line := range strings.Split(content, "\n") {
		if strings.Contains(line, part) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return i + 1
		}
	}
	return 1
}
