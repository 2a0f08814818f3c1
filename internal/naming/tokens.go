package naming

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// A Token is a place in a site's paths where the folders differ for each viewer
// or play, and say nothing of the video.
type Token struct {
	// Folder is what comes before, through its slash.
	Folder string `json:"folder"`
	// Parts is the number of folders that it takes.
	Parts int `json:"parts"`
	// Last says that the video's name comes before the token, and not after it.
	Last bool `json:"last,omitempty"`
	// Length is that of all the tokens seen there, if they have the same. It tells
	// the one in many that looks like a word by chance.
	Length int `json:"length,omitempty"`
}

// Pattern shows where the token lies, as in "/t/*/".
func (t Token) Pattern() string { return t.Folder + strings.Repeat("*/", t.Parts) }

// cut parts an id that lies in the token's folder into the token and the rest, which keeps its slash.
func (t Token) cut(id string) (token, rest string, ok bool) {
	parts := strings.SplitN(id[len(t.Folder):], "/", t.Parts+1)
	if len(parts) < t.Parts {
		return "", "", false
	}
	token = strings.Join(parts[:t.Parts], "/")
	if len(token) != t.Length && !slices.ContainsFunc(parts[:t.Parts], isRandom) {
		return "", "", false
	}
	rest = id[len(t.Folder)+len(token):]
	return token, rest, t.Last == allWords(rest, isGenericEnding)
}

// withoutToken removes the first token that an id has.
func (l *Lessons) withoutToken(id string) (bare string, found bool) {
	for end := 0; end < len(id) && len(l.Tokens) > 0; end++ {
		if id[end] != '/' {
			continue
		}
		folder := id[:end+1]
		i := sort.Search(len(l.Tokens), func(i int) bool { return l.Tokens[i].Folder >= folder })
		if i == len(l.Tokens) || l.Tokens[i].Folder != folder {
			continue
		}
		if _, rest, ok := l.Tokens[i].cut(id); ok {
			if len(folder) <= len("/t/") && !l.Tokens[i].Last {
				return rest, true // a folder of one letter only announces the token
			}
			return folder[:end] + rest, true
		}
	}
	return id, false
}

// A sighting is one id with a possible token.
type sighting struct {
	value string // of the token
	rest  string
	*audience
}

// findTokens tries every random folder of the ids that were played.
func (c *conclusion) findTokens() (tokens []Token) {
	sightings := map[Token][]sighting{}
	for number, a := range c.audiences {
		id := withoutSignatures(c.ids[number])
		if _, p := productVideo(id); p != nil || c.has(number, Given) || c.Meanings[number].Reason != ByPath {
			continue
		}
		for _, token := range possibleTokens(id) {
			if value, rest, ok := token.cut(id); ok {
				sightings[token] = append(sightings[token], sighting{value, rest, a})
			}
		}
	}
	for token, seen := range sightings {
		if !isToken(token, seen) && !isHashOfFile(seen) {
			continue
		}
		if !slices.ContainsFunc(seen, func(s sighting) bool { return len(s.value) != len(seen[0].value) }) {
			token.Length = len(seen[0].value)
		}
		tokens = append(tokens, token)
	}
	// Of those in one folder the shortest is best, since it takes least of the video's name.
	slices.SortFunc(tokens, func(a, b Token) int {
		return cmp.Or(strings.Compare(a.Folder, b.Folder), cmp.Compare(a.Parts, b.Parts), cmp.Compare(oneIf(a.Last), oneIf(b.Last)))
	})
	return slices.CompactFunc(tokens, func(a, b Token) bool { return a.Folder == b.Folder })
}

// possibleTokens returns each run of folders that are random or are times of expiry.
func possibleTokens(id string) (tokens []Token) {
	const mostParts = 3
	parts := strings.Split(id, "/")
	start := 0
	for first, part := range parts {
		for n := 1; first > 0 && n <= mostParts && first+n <= len(parts); n++ {
			if last := parts[first+n-1]; !isRandom(last) && !isUnixTime(last) {
				break
			}
			after := parts[first+n:]
			if len(after) > 1 && isUnixTime(after[0]) {
				continue // the expiry goes with it
			}
			token := Token{Folder: id[:start], Parts: n, Last: allWords(strings.Join(after, "/"), isGenericEnding)}
			if !token.Last || first > 2 && !allWords(parts[first-1], isGenericEnding) {
				tokens = append(tokens, token)
			}
		}
		start += len(part) + 1
	}
	return tokens
}

// isToken weighs the ids that have a possible token. The other possibility is
// that it is the video's id, and that files of different videos have like names.
func isToken(token Token, seen []sighting) bool {
	type response struct {
		rest string
		size uint32
	}
	rests, responses := map[string]int{}, map[response]int{}
	owners := map[string]owner{} // by value
	for _, s := range seen {
		owners[s.value] = owners[s.value].with(s.owner)
	}
	var private, together int
	for _, s := range seen {
		rests[s.rest]++
		if isTelling(s.largest) {
			responses[response{s.rest, s.largest}]++
		}
		private += oneIf(owners[s.value].isSole())
		together += oneIf(s.together > 0 && depthOf(s.rest) == 1)
	}
	var recurring, recurringNames, sameSize, mostOfOneSize int
	for rest, n := range rests {
		if n > 1 {
			recurring += n
			recurringNames += oneIf(isOwnName(rest))
		}
	}
	for _, n := range responses {
		if n > 1 {
			sameSize, mostOfOneSize = sameSize+n, max(mostOfOneSize, n)
		}
	}
	all := len(seen)
	mostlyPrivate := atLeast(private, all, 80)
	switch {
	case token.Last:
		// Nothing but the sizes says that the folder above holds one video.
		return mostlyPrivate && 2*mostOfOneSize > all
	case len(rests) == 1:
		return 2*mostOfOneSize > all
	case sameSize > 0 && atLeast(sameSize, recurring, 20):
		// Fewer than that may be files that were uploaded twice.
		return 2*sameSize > all || mostlyPrivate && atLeast(recurring, all, 25)
	}
	// With no sizes to go by it takes more.
	isPlentiful := len(owners) > fewestAlike && recurringNames > 1 && atLeast(recurring, all, 50)
	return mostlyPrivate && isPlentiful && !atLeast(together, all, 25)
}

// isHashOfFile reports whether a folder differs for each file, and so for each
// rendition of the videos that the rest of the path names.
func isHashOfFile(seen []sighting) bool {
	values, files, stems := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, s := range seen {
		if values[s.value] || files[s.rest] {
			return false
		}
		values[s.value], files[s.rest] = true, true
		stems[stemOf(s.rest)]++
	}
	recurring := 0
	for stem, n := range stems {
		recurring += oneIf(n > 1 && isOwnName(stem) && !allWords(stem, isGenericEnding))
	}
	return recurring > 1
}

// isTelling reports whether a response's size is its file's, and not a server's limit on a range.
func isTelling(size uint32) bool { return size%1000 > 1 && size%1024 > 1 }

// isOwnName reports whether the end of an id is unlikely to be in two videos' folders by chance.
func isOwnName(rest string) bool {
	_, name := split(rest)
	if name == "" {
		return false
	}
	_, digits := cutNumber(name)
	return depthOf(rest) > 1 || isRandom(name) || len(digits) == 0 && !isDigit(name[0]) || len(digits) > 2
}
