package edge

import "strings"

// A wordSet holds words in lower case, and finds them in any.
type wordSet map[string]bool

const longestWord = 16

func setOf(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (s wordSet) has(word []byte) bool {
	var lower [longestWord]byte
	return 0 < len(word) && len(word) <= longestWord && s[string(appendLower(lower[:0], word))]
}

var (
	scriptExtensions = setOf("php asp aspx ashx axd jsp do action cgi fcgi pl cfm view")

	// otherExtensions mark the usual downloads that are not media.
	otherExtensions = setOf(`pdf epub zip 7z rar tar gz tgz xz zst iso img exe msi dmg pkg deb rpm apk jar
		doc docx xls xlsx ppt pptx csv jpg jpeg png gif webp tif tiff`)

	playWords  = setOf("listen stream play playback transcode")
	pieceWords = setOf("seg segment frag fragment chunk")

	besideMediaWords = setOf(`art artwork cover covers coverart getcoverart image images poster posters
		thumb thumbs thumbnail thumbnails subtitle subtitles xmltv epg`)

	// genericWords say how media is served, and not which.
	genericWords = setOf(`api rest v1 v2 v3 cgi-bin app hls dash live vod media video videos audio stream streams streaming
		play player playback watch listen get fetch serve download file files content proxy index master main playlist manifest
		segment chunk getvideo getfile getmedia getstream videoplayback start`)

	// namingWords are what a query parameter is called if it names a video, alone or before "id", "name" or "path".
	namingWords = setOf(`id src file path name url uri vid video stream channel cam camera track song media item asset content
		clip movie episode title slug station mount recording lesson`)

	personWords = setOf("u s user session client device member account request")

	// ambiguousWords are the naming words that also tag a link, choose a track or name a download.
	ambiguousWords = setOf("src url uri name title filename channel content track media stream")
)
