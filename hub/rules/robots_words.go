package rules

import "slices"

// lookalikes are words that hold a robot's phrase by chance.
var lookalikes = []string{"cubot", "abbot", "talbot"}

type phrase struct {
	text string
	clue clue
}

// Phrases are grouped by a hash of their first bytes, so that one pass over a
// user agent looks for them all. No phrase may be shorter than prefixLength.
const (
	prefixLength = 3
	phraseGroups = 1 << 12
)

var phrasesByPrefix = groupPhrases()

func groupPhrases() *[phraseGroups][]phrase {
	var groups [phraseGroups][]phrase
	for given, texts := range phrases {
		for _, text := range texts {
			i := hashPrefix([]byte(text))
			groups[i] = append(groups[i], phrase{text, clue(given)})
		}
	}
	return &groups
}

func hashPrefix(text []byte) uint {
	return (uint(text[0])*29*29 + uint(text[1])*29 + uint(text[2])) % phraseGroups
}

// clueOfWords returns the deciding clue among the phrases in a lower-case user agent.
func clueOfWords(lower string) clue {
	var buffer [256]byte
	found := noClue
	for rest := appendWords(buffer[:0], lower); len(rest) >= prefixLength; rest = rest[1:] {
		for _, p := range phrasesByPrefix[hashPrefix(rest)] {
			if p.clue > found && len(p.text) <= len(rest) && string(rest[:len(p.text)]) == p.text {
				found = p.clue
			}
		}
	}
	return found
}

// appendWords appends lower to dst in the form that phrases have, without any
// lookalikes: "atc/1.0 watchos" becomes "^ atc watchos ".
func appendWords(dst []byte, lower string) []byte {
	dst = append(dst, "^ "...)
	for i := 0; i < len(lower); i++ {
		start := i
		for i < len(lower) && 'a' <= lower[i] && lower[i] <= 'z' {
			i++
		}
		word := lower[start:i]
		if word != "" && !slices.Contains(lookalikes, word) {
			dst = append(dst, word...)
			dst = append(dst, ' ')
		}
	}
	return dst
}
