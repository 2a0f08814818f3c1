package text

import (
	"fmt"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile returns a text file's content as UTF-8, going by its byte-order mark if it has one.
func ReadFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

// Suggest ends a message about an unknown word: with the likely spelling if
// there is one, and otherwise with the choices.
func Suggest[T ~string](word string, choices []T) string {
	best, least := "", len(word)/3+2
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if len(word) > 4*len(choice) {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), names[i]); distance < least {
			best, least = names[i], distance
		}
	}
	if best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return "; use one of " + strings.Join(names, ", ")
}
