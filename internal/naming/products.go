package naming

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// A product is a server whose paths say more than their look does. Every
// pattern is optional, and is tried only on a path that has the sign, which
// begins with a slash or a dot.
type product struct {
	name string
	sign string
	// video matches the ids that paths give, and id is what it makes of them.
	video *regexp.Regexp
	id    string
	// media and manifest match paths that have no extension.
	media, manifest *regexp.Regexp
	// secret matches paths, and its groups must not leave the web server.
	secret *regexp.Regexp
	// advice is for a product whose paths do not tell enough, and is given if video matches.
	advice string
}

func pattern(expression string) *regexp.Regexp {
	expression = strings.ReplaceAll(expression, "UUID", `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)
	return regexp.MustCompile(expression)
}

// jellyfinItem captures the five parts of an id, which comes with and without dashes.
const jellyfinItem = `/([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})`

// xtreamAccount captures a user and a password before a stream's number. Other sites have paths of this
// depth too, so the user must have a digit, and the password must change twice between cases or digits.
const xtreamAccount = `/(\w*\d\w*)/((?:[[:alnum:]]*(?:[a-z][A-Z\d]|\d[A-Za-z]|[A-Z]\d)){2}[[:alnum:]]*)/`

var (
	xtreamFile       = pattern(`^/(?:live|movie|series)` + xtreamAccount + `(?:\d{5,}\.(?:m3u8|mp4|mkv|avi)|\d+\.ts)$`)
	xtreamLiveFolder = pattern(`^/live` + xtreamAccount + `$`)
)

// products has one row for each layout.
var products = []product{
	{
		name: "Emby", sign: "/emby/",
		video: pattern(`^(.*/emby)/[Vv]ideos/(\d+)(?:/.*)?$`), id: "$1/videos/$2",
		media: pattern(`/emby/(?:[Vv]ideos|[Aa]udio)/\d+/(?:stream|universal)$`),
	},
	{
		name: "Jellyfin", sign: "/Videos/",
		video: pattern(`^(.*)/Videos` + jellyfinItem + `(?:/stream|/hls.*)?$`), id: "$1/videos/$2-$3-$4-$5-$6",
		media: pattern(`/Videos` + jellyfinItem + `/stream$`),
	},
	{
		name: "Jellyfin", sign: "/Audio/",
		media: pattern(`/Audio` + jellyfinItem + `/(?:stream|universal)$`),
	},
	{
		name: "Immich", sign: "/api/assets/",
		video: pattern(`^(.*/api/assets/UUID)/`), id: "$1",
		media: pattern(`/api/assets/UUID/video/playback$`),
	},
	{
		name: "Kaltura", sign: "/entryId/",
		video: pattern(`(/p/\d+)/.*(/entryId/[^/]+)`), id: "$1$2",
	},
	{
		name: "MediaCMS", sign: "/media/encoded/",
		video: pattern(`^(.*/media)/encoded/\d+/[^/]+/([0-9a-f]{32})\.`), id: "$1/hls/$2",
	},
	{
		name: "MediaCMS", sign: "/media/original/",
		video: pattern(`^(.*/media)/original/user/[^/]+/([0-9a-f]{32})\.`), id: "$1/hls/$2",
	},
	{
		name: "MediaWiki", sign: "/transcoded/",
		video: pattern(`^(.*)/transcoded(/[0-9a-f]/[0-9a-f]{2}/[^/]+)\.\w+$`), id: "$1$2",
	},
	{
		name: "BigBlueButton", sign: "/presentation/",
		video: pattern(`^(.*/presentation/[0-9a-f]{40}-\d+)/`), id: "$1",
	},
	{
		name: "Opencast", sign: "/engage-player/",
		video: pattern(`^(.*/engage-player/[^/]+)/`), id: "$1",
	},
	{
		name: "PeerTube", sign: "/streaming-playlists/",
		video: pattern(`^(.*/streaming-playlists/hls/(?:private/)?UUID)/`), id: "$1",
	},
	{
		name: "PeerTube", sign: "/static/web",
		video: pattern(`^.*/static/web(?:-videos|seed)/(?:private/)?UUID$`), id: "$0",
		advice: "PeerTube gives each resolution of a web video an id of its own, so one video may be listed several times; " +
			"turn on HLS in PeerTube, or give its files one id with a [[video]] rule",
	},
	{
		name: "Frigate", sign: "/api/events/",
		video: pattern(`^(.*)/api/events/([^/]+)/clip$`), id: "$1/vod/event/$2",
	},
	{
		name: "ZLMediaKit", sign: ".live",
		video: pattern(`^(/[^/]+/[^/]+)\.live$`), id: "$1",
	},
	{
		name: "Smooth Streaming", sign: ".ism",
		media:    pattern(`(?i)\.isml?/QualityLevels\(\d+\)/Fragments\(.*\)$`),
		manifest: pattern(`(?i)\.isml?/(?:QualityLevels\(\d+\)/)?Manifest(?:\(.*\))?$`),
	},
	{
		name: "Xtream Codes", sign: "/hlsr/",
		video: pattern(`^/hlsr/(?:[^/]+/[^/]+/[^/]+/)?(\d+)/`), id: "/live/$1",
		secret: pattern(`^/hlsr/([^/]+)/([^/]+)/([^/]+)/\d+/`),
	},
	{name: "Xtream Codes", sign: "/live/", secret: xtreamFile},
	{name: "Xtream Codes", sign: "/movie/", secret: xtreamFile},
	{name: "Xtream Codes", sign: "/series/", secret: xtreamFile},
	{
		name: "Nextcloud", sign: "/s/",
		video: pattern(`^.*/s/[^/]+/download(?:/.*)?$`), id: "$0",
		secret: pattern(`/s/([0-9A-Za-z]{15})/download`),
	},
	{
		name: "Nextcloud", sign: "/public.php/",
		video: pattern(`^.*/public\.php/dav/files/.*$`), id: "$0",
		secret: pattern(`/public\.php/dav/files/([^/]+)`),
	},
	{
		name: "Moodle", sign: "/tokenpluginfile.php/",
		video: pattern(`^(.*)/tokenpluginfile\.php/[^/]+(/.*)$`), id: "$1/pluginfile.php$2",
		secret: pattern(`/tokenpluginfile\.php/([^/]+)/`),
	},
}

// bySign lists the products by the second byte of their sign, so that
// one pass over a path finds them all.
var bySign = func() (table [256][]*product) {
	for i := range products {
		second := products[i].sign[1]
		table[second] = append(table[second], &products[i])
	}
	return table
}()

// productsOf yields the products whose sign a path has.
func productsOf[Text string | []byte](path Text) iter.Seq[*product] {
	return func(yield func(*product) bool) {
		var found []*product
		for i := range len(path) - 1 {
			if path[i] != '/' && path[i] != '.' {
				continue
			}
			for _, p := range bySign[path[i+1]] {
				end := i + len(p.sign)
				if end > len(path) || string(path[i:end]) != p.sign || slices.Contains(found, p) {
					continue
				}
				found = append(found, p)
				if !yield(p) {
					return
				}
			}
		}
	}
}

// ProductClass returns the class of a path that has no media extension, if a known product serves it.
func ProductClass(path []byte) media.Class {
	for p := range productsOf(path) {
		switch {
		case p.media != nil && p.media.Match(path):
			return media.File
		case p.manifest != nil && p.manifest.Match(path):
			return media.Manifest
		}
	}
	return media.Other
}

// ProductSecrets returns where a known product's path has secrets, in order.
// To save time, the edge passes only the folder of a segment, unless MayBeAccount,
// and of any other file with a media extension whose name does not begin with a digit.
func ProductSecrets(path []byte) (spans [][2]int) {
	for p := range productsOf(path) {
		if p.secret == nil {
			continue
		}
		found := p.secret.FindSubmatchIndex(path)
		for i := 2; i < len(found); i += 2 {
			spans = append(spans, [2]int{found[i], found[i+1]})
		}
		if spans != nil {
			break
		}
	}
	return spans
}

// MayBeAccount reports whether a folder has secrets if a segment in it has a number for its
// name, as the one endless file of an Xtream channel does. A long last part is a session's token.
func MayBeAccount(folder []byte) bool {
	const longestPassword = 15
	if !bytes.HasPrefix(folder, []byte("/live/")) || bytes.Count(folder, []byte("/")) != 4 {
		return false
	}
	found := xtreamLiveFolder.FindSubmatch(folder)
	return found != nil && len(found[2]) <= longestPassword
}

// productVideo returns the video of an id that a known product gave, and that product or nil.
func productVideo(id string) (string, *product) {
	for p := range productsOf(id) {
		if p.video == nil {
			continue
		}
		if groups := p.video.FindStringSubmatchIndex(id); groups != nil {
			return string(p.video.ExpandString(nil, p.id, id, groups)), p
		}
	}
	return id, nil
}
