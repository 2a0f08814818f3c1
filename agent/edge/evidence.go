package edge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
)

// An evidence is what shows that a request was for media or a manifest.
type evidence uint8

const (
	noEvidence evidence = iota
	byExtension
	byProduct
	byOperator
	byBeacon
	byMediaType
	byManifestType
	byRange
	byPlayer
	byPieceName
	byRoute
)

// String explains the evidence, unless it is plain to see.
func (e evidence) String() string {
	return [...]string{
		byProduct:      "a known product serves media there",
		byOperator:     "matches --keep",
		byBeacon:       "a page played it",
		byMediaType:    "its content type is video or audio",
		byManifestType: "its content type is a manifest's",
		byRange:        "fetched in large ranges, as players do",
		byPlayer:       "fetched by a media player",
		byPieceName:    "named like a piece of a stream",
		byRoute:        "megabytes from a path for playing",
	}[e]
}

func (e evidence) kind(class media.Class) event.Kind {
	switch {
	case e == byExtension:
		return event.Request
	case class == media.Manifest:
		return event.KeptManifest
	}
	return event.KeptRequest
}

// evidenceOfType reads a logged content type. It is decisive unless it is absent or says only "some bytes".
func evidenceOfType(contentType []byte) (found evidence, decisive bool) {
	contentType, _, _ = bytes.Cut(contentType, []byte(";"))
	var lower [64]byte
	switch name := view(appendLower(lower[:0], bytes.TrimSpace(contentType))); {
	case name == "", strings.HasSuffix(name, "octet-stream"), name == "application/binary", name == "application/force-download":
		return noEvidence, false
	case strings.HasSuffix(name, "mpegurl"), name == "application/dash+xml", name == "video/vnd.mpeg.dash.mpd",
		name == "application/vnd.ms-sstr+xml", name == "application/f4m+xml", name == "audio/x-scpls":
		return byManifestType, true
	case strings.HasPrefix(name, "video/"), strings.HasPrefix(name, "audio/"),
		name == "application/mp4", name == "application/ogg":
		return byMediaType, true
	}
	return noEvidence, true
}

// extensionOf returns what follows the last dot of a file's name, if it looks like an extension.
func extensionOf(path []byte) []byte {
	const longest = len("safetensors")
	for i := len(path) - 1; i >= max(len(path)-1-longest, 0); i-- {
		if path[i] == '.' {
			return path[i+1:]
		}
		if !isLetter(path[i]) && !isDigit(path[i]) {
			break
		}
	}
	return nil
}

func withoutExtension(path []byte) []byte {
	return bytes.TrimSuffix(path[:len(path)-len(extensionOf(path))], []byte("."))
}

// hidesItsType reports whether a path has no extension, or only that of the script that answers.
func hidesItsType(path []byte) bool {
	extension := extensionOf(path)
	return len(extension) == 0 || scriptExtensions.has(extension)
}

// sizeable is the least response that is taken for media by how it was fetched.
const sizeable = 64 << 10

// largerThanPages is the least response that is taken for media by its path alone.
const largerThanPages = 2 << 20

// evidenceOfFetch judges a request for a path that hides its type by who fetched how much of it.
func evidenceOfFetch(record *logformat.Record, path, query []byte) evidence {
	if !delivered(record, sizeable) {
		return noEvidence
	}
	found := noEvidence
	switch {
	case record.Status == 206:
		if playsRanges(clientOf(record.UserAgent), record.Bytes, path, query) {
			found = byRange
		}
	case clientOf(record.UserAgent) == barePlayer:
		if !isBesideMedia(path, query) {
			found = byPlayer
		}
	case isPieceName(path):
		if clientOf(record.UserAgent) != otherClient {
			found = byPieceName
		}
	case record.Bytes >= largerThanPages && isPlayRoute(path):
		isApp := clientOf(record.UserAgent) != otherClient || bytes.Contains(record.UserAgent, []byte("Android"))
		if isApp && !isBesideMedia(path, query) {
			found = byRoute
		}
	}
	if found != noEvidence && namesFile(path, query, isOtherFile) {
		return noEvidence
	}
	return found
}

// delivered reports whether a request was a GET that got at least so many bytes of what it asked for.
func delivered(record *logformat.Record, size int64) bool {
	return record.Bytes >= size && (record.Status == 200 || record.Status == 206) && event.ParseMethod(record.Method) == event.Get
}

// isPlayRoute reports whether a path has a part such as "listen", and then an id, which
// a stream of server-sent events seldom has. What is transcoded on the fly has no
// length, and so is not fetched in ranges.
func isPlayRoute(path []byte) bool {
	parts := bytes.Split(path, []byte("/"))
	route := slices.IndexFunc(parts, playWords.has)
	return route >= 0 && slices.ContainsFunc(parts[route+1:], func(part []byte) bool { return slices.ContainsFunc(part, isDigit) })
}

// isPieceName reports whether a path ends in a numbered piece, such as seg-12-v1-a1 or Frag3.
func isPieceName(path []byte) bool {
	if len(path) == 0 || !isDigit(path[len(path)-1]) {
		return false
	}
	end := len(path)
	for end > 0 && (isDigit(path[end-1]) || strings.IndexByte("-_av", path[end-1]) >= 0) {
		end--
	}
	start := end
	for start > 0 && isLetter(path[start-1]) {
		start--
	}
	return pieceWords.has(path[start:end])
}

// namesFile reports whether a folder or a parameter's value, as in
// /get.php?file=a.zip, has an extension that the test accepts.
func namesFile(path, query []byte, accepts func(name []byte) bool) bool {
	names := func(s []byte, separator string) bool {
		return bytes.IndexByte(s, '.') >= 0 && slices.ContainsFunc(bytes.Split(s, []byte(separator)), accepts)
	}
	return names(path, "/") || names(query, "&")
}

func isOtherFile(name []byte) bool { return otherExtensions.has(extensionOf(name)) }

// isBesideMedia reports whether a request is for something else that players
// fetch: a picture, subtitles or a list of channels.
func isBesideMedia(path, query []byte) bool {
	for part := range bytes.SplitSeq(path, []byte("/")) {
		if besideMediaWords.has(withoutExtension(part)) {
			return true
		}
	}
	return bytes.Contains(query, []byte("type=m3u"))
}

// playsRanges tells playback from a browser's other uses of ranges: showing a PDF, and resuming a download.
func playsRanges(c client, size int64, path, query []byte) bool {
	if c != browser {
		return c != otherClient
	}
	if isDocumentRange(size) {
		return false
	}
	isDownload := bytes.Contains(path, []byte("/download")) || bytes.Contains(path, []byte("/Download"))
	return !isDownload || namesFile(path, query, isMedia)
}

// isDocumentRange reports whether a size is one that PDF viewers ask for: a
// multiple of 64 KiB, to which some logs add the headers. Whole mebibytes are
// not, since many servers send video in those.
func isDocumentRange(size int64) bool {
	const chunk, headers, mebibyte = 64 << 10, 1 << 10, 1 << 20
	if size < mebibyte {
		return size%chunk < headers
	}
	return size%chunk == 0 && size%mebibyte != 0
}

// A client is a sort of program, by what it can be expected to fetch.
type client uint8

const (
	otherClient client = iota // download tools, package managers, robots and all that is unknown
	browser
	mediaApp   // plays media, and also fetches feeds and pictures
	barePlayer // fetches next to nothing but media
)

var (
	barePlayers = []string{
		"AppleCoreMedia", "ExoPlayer", "AndroidXMedia3", "stagefright", "VLC", "Lavf", "mpv", "MPlayer", "GStreamer", "QuickTime",
		"NSPlayer", "Windows-Media-Player", "Winamp", "foobar2000", "Music Player Daemon", "Audacious", "AIMP", "BASS/",
	}
	mediaApps = []string{"Kodi", "Roku", "Sonos", "iTunes", "Infuse", "AppleTV"}
)

func clientOf(userAgent []byte) client {
	has := func(name string) bool { return strings.Contains(view(userAgent), name) }
	switch {
	// Sync clients and robots also open with "Mozilla/", but name no engine or say "compatible".
	case bytes.HasPrefix(userAgent, []byte("Mozilla/")) && (has("AppleWebKit/") || has("Gecko/")):
		if has("compatible;") {
			return otherClient
		}
		return browser
	case slices.ContainsFunc(barePlayers, has):
		return barePlayer
	case slices.ContainsFunc(mediaApps, has):
		return mediaApp
	}
	return otherClient
}
