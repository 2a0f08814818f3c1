package naming

import "strings"

// The words here are hints. Each may as well be part of a title, so it counts
// only beside a manifest, or beside another id that differs in nothing else.
// All are given in lower case.

// isFormat reports whether a word names a way of delivering a video.
func isFormat(word string) bool {
	switch word {
	case "hls", "llhls", "dash", "cmaf", "mp4", "fmp4", "webm", "ogg", "ogv", "mov", "mkv", "flv", "mp3", "m4a", "ts",
		"m3u8", "m3u8s", "mpd", "mpds", "manifest", "manifests", "playlists", "progressive":
		return true
	case "mp": // what is left of a.mp4.ts once its last digit is taken for a piece's number
		return true
	}
	return false
}

// isRoute reports whether a word names one of several ways to fetch a file.
func isRoute(word string) bool {
	switch word {
	case "download", "downloads", "dl", "direct", "stream", "streaming", "play", "player", "playback", "embed":
		return true
	}
	return false
}

// mayBeRenditionWord reports whether a word may tell two encodings of one video apart.
func mayBeRenditionWord(word string) bool {
	switch word {
	case "mobile", "desktop", "small", "large", "lq", "mq", "hq", "fhd", "qhd", "2k", "lofi", "midfi", "hifi",
		"std", "dvd", "ld", "hires", "lores", "highres", "lowres", "web", "converted", "encoded", "transcoded", "compressed", "optimized",
		"src", "source", "orig", "original", "avc", "x264", "x265", "vp8", "opus", "ac3", "ec3", "stereo":
		return true
	}
	switch bare, digits := cutNumber(word); bare {
	case "", "hd", "sd", "res", "h", "p", "q", "r":
		if isHeight(digits) {
			return true
		}
	}
	return isRenditionWord(word) || holdsQuality(word)
}

// isTechnical reports whether a word is a rendition even in the middle of a name, as "high" is not.
func isTechnical(word string) bool {
	switch word {
	case "hd", "sd", "fhd", "uhd", "4k", "h264", "h265", "x264", "x265", "hevc", "avc", "av1", "vp8", "vp9", "aac", "mp4", "webm", "hls":
		return true
	}
	return holdsQuality(word) || isHeight(word)
}

// isRoundNumber reports whether a word is a number that may be a height, a width or a bitrate.
func isRoundNumber(word string) bool {
	switch word {
	case "426", "640", "854", "960", "1280", "1920", "2560", "3840":
		return true
	case "100", "200":
		return false
	}
	return isHeight(word) || strings.HasSuffix(word, "00") && word[0] != '0' && len(word) <= len("8000000") && isNumber(word)
}

// isStore reports whether a folder's name says only that there is media in it.
func isStore(folder string) bool {
	switch folder {
	case "videos", "video", "vod", "live", "uploads", "media", "files", "streams":
		return true
	}
	return false
}

// holdsQuality reports whether a word is made of sizes and rates, perhaps after a
// few letters: "720p", "2mbps", "480p1000kbps", "hls2000k".
func holdsQuality(word string) bool {
	const mostLetters = len("video")
	rest := word[span(word, isLetter):]
	if len(word)-len(rest) > mostLetters {
		return false
	}
	found := false
	for rest != "" {
		digits := span(rest, isDigit)
		end := digits + span(rest[digits:], isLetter)
		switch number, unit := rest[:digits], rest[digits:end]; {
		case number == "":
			return false
		case unit == "p" && isHeight(number), unit == "k" && len(number) > len("10"), isQuality(rest):
			found = true
		case unit == "kbps", unit == "kbit", unit == "mbps", unit == "mbit", unit == "bps", unit == "fps":
			found = true
		case unit != "":
			return false
		}
		rest = rest[end:]
	}
	return found
}

// isLanguage reports whether a word is the code or name of a widely spoken language.
func isLanguage(word string) bool {
	switch word {
	case "en", "eng", "english", "es", "spa", "spanish", "fr", "fra", "fre", "french", "de", "deu", "ger", "german",
		"ita", "italian", "pt", "por", "ru", "rus", "ja", "jpn", "zh", "zho", "und":
		return true
	}
	return false
}

// mayMarkTrack reports whether a word, numbered or not, marks a rendition, a track or a piece.
func mayMarkTrack(word string) bool {
	switch bare, digits := cutNumber(word); bare {
	case "audio", "video", "track", "tracks", "rendition", "variant", "level", "layer", "quality", "dashinit":
		return true
	case "v", "a", "vs", "part", "stream", "chunklist":
		return digits != "" && len(digits) <= 2 || bare == "part" && digits != ""
	}
	return mayBeRenditionWord(word) || isLanguage(word) || isPiece(word) || strings.HasPrefix(word, "audio=") || strings.HasPrefix(word, "video=")
}

func namesATrack(name string) bool { return anyWord(name, mayMarkTrack) }

// marksARendition reports whether what an id adds to a manifest's opens with a
// rendition or a track, as "_hd720", "/audio_en" and "/video/720_2400000" do.
func marksARendition(rest string) bool {
	first := lower(wordAt(strings.TrimLeft(rest, "/_-. "), 0))
	return (isFormat(first) || mayMarkTrack(first)) && allWords(rest, mayBeStockWord)
}

// mayBeStockWord reports whether a word is unlikely to be part of a video's name.
func mayBeStockWord(word string) bool {
	return len(word) <= 2 || isStockWord(word) || isFormat(word) || mayMarkTrack(word)
}

// mayBeRendition reports whether a folder or file is a rendition or a track if
// there is a manifest beside it, and else a video: "7", "v0", "audio_en".
func mayBeRendition(name string) bool {
	name = lower(name)
	bare, digits := cutNumber(name)
	first, _, _ := strings.Cut(strings.ReplaceAll(name, "-", "_"), "_")
	return bare == "" || len(digits) <= 2 && (bare == "vs" || isStockStem(name)) || first == "audio"
}

// isGenericName reports whether a manifest's name is one that people give to any stream.
func isGenericName(name string) bool {
	switch lower(name) {
	case "live", "livestream", "llhls", "start", "play", "player", "abr", "adaptive", "auto", "multi", "all", "variant", "multivariant":
		return true
	}
	return false
}

// isGenericEnding reports whether a word is one that any video's path may end in.
// A number is not, since it may be the video's.
func isGenericEnding(word string) bool {
	switch word {
	case "", "clip", "get", "view", "content", "raw", "default", "universal":
		return true
	}
	if bare, _ := cutNumber(word); bare == "v" || bare == "f" {
		return len(word) == 1 || bare == "f" // a format's number
	}
	return mayBeRenditionWord(word) || isFormat(word) || isRoute(word) || isGenericName(word) || isStockWord(word) && !isDigit(word[len(word)-1])
}
