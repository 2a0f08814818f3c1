// Package media tells from the look of a path what a request was for, and
// which of its folders are signatures.
package media

// A Class is what sort of thing a path names.
type Class uint8

const (
	// Other is anything that viewtally does not keep: pages, images, subtitles.
	Other Class = iota
	// Manifest is an HLS playlist or a DASH manifest.
	Manifest
	// Segment is a piece of a stream.
	Segment
	// File is a whole video or audio file, unless its name marks it as a piece.
	File
)

const longestExtension = len("m3u8")

// Classify returns the class of a path, which must have no query, and the
// path's length without its extension. Case does not matter.
func Classify[T string | []byte](path T) (class Class, stem int) {
	// Most requests are for segments, so their two usual extensions skip the search.
	switch n := len(path); {
	case n >= 3 && string(path[n-3:]) == ".ts":
		return Segment, n - 3
	case n >= 4 && string(path[n-4:]) == ".m4s":
		return Segment, n - 4
	}
	var lower [longestExtension]byte
	for n := 0; n <= longestExtension && n < len(path); n++ {
		c := path[len(path)-1-n]
		if c == '.' {
			if class = classOf(lower[longestExtension-n:]); class != Other {
				return class, len(path) - 1 - n
			}
			break
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if n < longestExtension {
			lower[longestExtension-1-n] = c
		}
	}
	return Other, len(path)
}

func classOf(extension []byte) Class {
	switch string(extension) {
	case "m3u8", "mpd":
		return Manifest
	case "ts", "m4s", "cmfv", "cmfa", "fmp4", "m4f", "dash", "ismv", "isma", "mp4a", "mp4v", "ac3", "ec3", "eac3", "mp2t":
		return Segment
	case "mp4", "m4v", "webm", "mov", "mkv", "ogv", "avi", "flv", "wmv", "mpg", "mpeg", "3gp", "m2ts",
		"mts", "m2t", "f4v", "3g2", "3gpp", "ogm", "asf", "divx", "vob", "mxf",
		"mp3", "m4a", "aac", "ogg", "oga", "opus", "flac", "wav", "weba",
		"m4b", "mka", "f4a", "mp2", "mpga", "wma", "aif", "aiff", "spx":
		return File
	}
	return Other
}
