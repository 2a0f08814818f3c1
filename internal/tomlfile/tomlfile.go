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
		return fmt.Errorf(`%s:%d: %s; write settings like key = "text", with regular expressions in 'single quotes'`,
			name, line, strings.TrimPrefix(err.Error(), "toml: "))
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
