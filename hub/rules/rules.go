// Package rules decides which requests count, and for which video.
//
// It is the one implementation behind the batch layer, the speed layer and the
// report. A verdict depends only on the request and the rules. Its video is the
// one that the path gives, which package naming may amend by other evidence.
package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/tomlfile"
)

// Limits on a rules file.
const (
	MaxSize    = 64 << 10
	MaxViewGap = 24 * time.Hour
)

// Defaults is the rules file that holds until another is set.
const Defaults = `# Silence longer than this ends a view.
view_gap = "30m"
# Smaller responses are probes, and do not count.
min_bytes = 1024
# Set to true on an origin whose segments are served elsewhere.
count_manifests = false
# "all", or "listed" to count only the videos in the catalogue.
track = "all"
# Regular expressions. Crawlers and link previewers are ignored already.
ignore_agents = []
ignore_paths = []
# Regular expressions for ids that are to stay as the path and the viewer's
# manifests give them, whatever known products and other viewers suggest.
keep_ids = []

# The first match names the video; the built-in naming comes last.
# [[video]]
# match = '^/t/[^/]+(/private/[^/]+)/'
# id = '$1'
`

// Rules are a parsed rules file. They never change, so they may be shared.
type Rules struct {
	Text string
	// Gap is the longest silence within a view, in milliseconds.
	Gap int64
	// ListedOnly says that only the catalogue's videos count.
	ListedOnly bool

	minBytes       int64
	countManifests bool
	ignoreAgents   []*regexp.Regexp
	ignorePaths    []*regexp.Regexp
	keepIDs        []*regexp.Regexp
	videos         []videoRule
}

type videoRule struct {
	match *regexp.Regexp
	id    string
}

type document struct {
	ViewGap        string   `toml:"view_gap"`
	MinBytes       int64    `toml:"min_bytes"`
	CountManifests bool     `toml:"count_manifests"`
	Track          string   `toml:"track"`
	IgnoreAgents   []string `toml:"ignore_agents"`
	IgnorePaths    []string `toml:"ignore_paths"`
	KeepIDs        []string `toml:"keep_ids"`
	Video          []struct {
		Match string `toml:"match"`
		ID    string `toml:"id"`
	} `toml:"video"`
}

var keys = []string{"view_gap", "min_bytes", "count_manifests", "track", "ignore_agents", "ignore_paths", "keep_ids", "video", "match", "id"}

// Default returns the rules of Defaults.
func Default() *Rules {
	rules, err := Parse("defaults", Defaults)
	if err != nil {
		panic(err)
	}
	return rules
}

// Parse reads a rules file. What it leaves out keeps its default. Errors begin
// with name and the line.
func Parse(name, content string) (*Rules, error) {
	if len(content) > MaxSize {
		return nil, fmt.Errorf("%s is %d KiB, and rules may take %d; join patterns with |", name, len(content)>>10, MaxSize>>10)
	}
	var f document
	for _, layer := range []string{Defaults, content} {
		if err := tomlfile.Decode(name, layer, &f, keys...); err != nil {
			return nil, err
		}
	}
	p := parser{name: name, content: content}
	rules := &Rules{
		Text:           content,
		Gap:            p.gap(f.ViewGap),
		ListedOnly:     f.Track == "listed",
		minBytes:       f.MinBytes,
		countManifests: f.CountManifests,
		ignoreAgents:   p.patterns("ignore_agents", f.IgnoreAgents...),
		ignorePaths:    p.patterns("ignore_paths", f.IgnorePaths...),
		keepIDs:        p.patterns("keep_ids", f.KeepIDs...),
	}
	if f.MinBytes < 0 {
		p.fail("min_bytes", "min_bytes is %d; use 0 or more", f.MinBytes)
	}
	if tracks := []string{"all", "listed"}; !slices.Contains(tracks, f.Track) {
		p.fail("track", "track is %q%s", f.Track, text.Suggest(f.Track, tracks))
	}
	for _, video := range f.Video {
		rules.videos = append(rules.videos, p.video(video.Match, video.ID))
	}
	if p.err != nil {
		return nil, p.err
	}
	return rules, nil
}

// A parser checks values, and keeps the first complaint.
type parser struct {
	name, content string
	err           error
}

func (p *parser) fail(near, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.name, tomlfile.LineOf(p.content, near), fmt.Sprintf(format, args...))
	}
}

func (p *parser) gap(value string) int64 {
	gap, err := text.ParseDuration(value)
	if err != nil || gap < time.Second || gap > MaxViewGap {
		p.fail("view_gap", `view_gap is %q; use a duration from "1s" to "24h", such as "30m"`, value)
	}
	return gap.Milliseconds()
}

func (p *parser) patterns(key string, sources ...string) (patterns []*regexp.Regexp) {
	for _, source := range sources {
		pattern, err := regexp.Compile(source)
		switch {
		case source == "":
			p.fail(key, "%s has an empty pattern, which would match everything; remove it", key)
		case err != nil:
			p.fail(source, "%s: %v; put a backslash before a character to match it as it is", key, err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// reference finds what regexp.Expand would replace.
var reference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`)

func (p *parser) video(match, id string) videoRule {
	if match == "" || id == "" {
		p.fail(cmp.Or(match, id, "[[video]]"), "each [[video]] needs both match and id")
		return videoRule{}
	}
	rule := videoRule{match: p.patterns("match", match)[0]}
	if rule.match == nil {
		return rule
	}
	rule.id = reference.ReplaceAllStringFunc(id, func(whole string) string {
		group := strings.Trim(whole, "${}")
		number, err := strconv.Atoi(group)
		switch {
		case group == "" || rule.match.SubexpIndex(group) >= 0 || err == nil && number <= rule.match.NumSubexp():
		case group == "host":
			return hostMark
		default:
			p.fail(id, "id uses %s, but match has no such group; add (parentheses), or write ${1}x for $1 followed by x", whole)
		}
		return whole
	})
	return rule
}

// hostMark stands for $host in a checked id. No TOML line holds a raw NUL.
const hostMark = "\x00"

// rename returns the id that the first matching [[video]] gives a decoded path.
func (r *Rules) rename(host, path string) (id string, matched bool) {
	for _, rule := range r.videos {
		if groups := rule.match.FindStringSubmatchIndex(path); groups != nil {
			template := strings.ReplaceAll(rule.id, hostMark, strings.ReplaceAll(host, "$", "$$"))
			if id := rule.match.ExpandString(nil, template, path, groups); len(id) > 0 {
				return string(id), true
			}
		}
	}
	return "", false
}

// KeepsID reports whether an id is exempt from what other viewers' requests suggest.
func (r *Rules) KeepsID(id string) bool { return matchesAny(r.keepIDs, id) }

func matchesAny(patterns []*regexp.Regexp, s string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(s) })
}
