package edge

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/agent/logformat"
)

const (
	// redacted takes the place of a secret.
	redacted = "REDACTED"
	// Anything shorter may turn up in CMCD by chance, as part of a number.
	shortestSecret = 7
)

type filters struct {
	keep, drop, redact patterns
	params             []string
}

type patterns []*regexp.Regexp

func compileFilters(options Options) (f filters, err error) {
	if f.keep, err = compilePatterns("--keep", options.Keep); err != nil {
		return f, err
	}
	if f.drop, err = compilePatterns("--drop", options.Drop); err != nil {
		return f, err
	}
	if f.redact, err = compilePatterns("--redact", options.Redact); err != nil {
		return f, err
	}
	// In one order, so that a video has one id however flags and queries list them.
	f.params = slices.Compact(slices.Sorted(slices.Values(splitList(options.KeepParams))))
	for _, name := range f.params {
		if strings.ContainsAny(name, "?&=") {
			return f, fmt.Errorf("--keep-param: give the parameter's name alone, such as id, not %q", name)
		}
	}
	return f, nil
}

func compilePatterns(flag string, expressions []string) (patterns, error) {
	var compiled patterns
	for _, expression := range expressions {
		if expression == "" {
			return nil, fmt.Errorf("%s: the pattern is empty, and would match every path", flag)
		}
		pattern, err := regexp.Compile(expression)
		if err != nil {
			return nil, fmt.Errorf("%s takes a regular expression, such as '^/stream/': %w", flag, err)
		}
		compiled = append(compiled, pattern)
	}
	return compiled, nil
}

// match tries a path as it was sent, and as people write it.
func (ps patterns) match(path []byte) bool {
	matches := func(p *regexp.Regexp) bool { return p.Match(path) }
	if slices.ContainsFunc(ps, matches) {
		return true
	}
	if len(ps) == 0 || bytes.IndexByte(path, '%') < 0 {
		return false
	}
	path = logformat.AppendDecoded(nil, path, '%')
	return slices.ContainsFunc(ps, matches)
}

// hide replaces each match in a path, or its groups if the pattern has any. The
// secrets go from CMCD too, where a player may give a URL as the content's id.
func (ps patterns) hide(path, cmcd []byte) (hiddenPath, hiddenCMCD []byte) {
	for _, pattern := range ps {
		var hidden []byte
		done := 0
		for _, spans := range pattern.FindAllSubmatchIndex(path, -1) {
			if len(spans) > 2 {
				spans = spans[2:]
			}
			for span := range slices.Chunk(spans, 2) {
				if span[0] < done || span[0] == span[1] {
					continue // a group that is unused, empty or within another
				}
				if secret := path[span[0]:span[1]]; len(secret) >= shortestSecret && bytes.Contains(cmcd, secret) {
					cmcd = bytes.ReplaceAll(cmcd, secret, []byte(redacted))
				}
				hidden, done = append(append(hidden, path[done:span[0]]...), redacted...), span[1]
			}
		}
		if hidden != nil {
			path = append(hidden, path[done:]...)
		}
	}
	return path, cmcd
}

// appendParams appends the query's parameters that the operator keeps.
func (f *filters) appendParams(dst, query []byte) []byte {
	for _, name := range f.params {
		if pair := parameter(query, name); pair != nil {
			if len(dst) > 0 {
				dst = append(dst, '&')
			}
			dst = append(dst, pair...)
		}
	}
	return dst
}
