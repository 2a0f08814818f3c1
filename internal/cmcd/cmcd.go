// Package cmcd reads Common Media Client Data (CTA-5004), versions 1 and 2: what
// a player says about itself with each request.
package cmcd

import (
	"bytes"
	"iter"
	"strconv"
)

// maxPair is longer than any kept pair that the standard allows.
const maxPair = 160

// Keep appends to dst, comma-separated, the pairs of one decoded CMCD parameter
// or header that describe the content and its playback. The rest stays at the
// edge: session ids follow a person, and "nor" and custom keys can hold tokens.
func Keep(dst, data []byte) []byte {
	for key, pair := range pairs(data) {
		switch string(key) {
		case "br", "bs", "cid", "d", "ot", "sf", "st", "sta", "su", "v":
			// Some players use the manifest's URL, query and all, as the content id.
			if len(pair) > maxPair || bytes.IndexByte(pair, '?') >= 0 {
				continue
			}
			if len(dst) > 0 {
				dst = append(dst, ',')
			}
			dst = append(dst, pair...)
		}
	}
	return dst
}

// ContentID returns where the value of "cid" lies in what Keep wrote, without
// its quotes. The span is empty if there is none.
func ContentID(kept []byte) (start, end int) {
	if !bytes.Contains(kept, []byte("cid=")) {
		return 0, 0
	}
	for key, pair := range pairs(kept) {
		if value, found := bytes.CutPrefix(pair, []byte("cid=")); found {
			unopened := bytes.TrimPrefix(value, []byte(`"`))
			start += len(key) + len("=") + len(value) - len(unopened)
			return start, start + len(bytes.TrimSuffix(unopened, []byte(`"`)))
		}
		start += len(pair) + len(",")
	}
	return 0, 0
}

// A Report is what one request says about playback.
type Report struct {
	Playing bool   // the player was playing, not preloading; version 2 only
	Stalled bool   // the buffer ran dry since the request before
	Bitrate uint32 // of the picture, in kbit/s; 0 if not given
}

// Parse reads what Keep wrote.
func Parse(kept string) (report Report) {
	picture := true
	for key, pair := range pairs([]byte(kept)) {
		value := bytes.TrimPrefix(pair[len(key):], []byte("="))
		switch string(key) {
		case "sta":
			report.Playing = string(value) == "p"
		case "bs":
			report.Stalled = string(value) != "?0" && string(value) != "false"
		case "ot":
			picture = string(value) == "v" || string(value) == "av"
		case "br":
			report.Bitrate = pictureBitrate(value)
		}
	}
	if !picture {
		report.Bitrate = 0
	}
	return report
}

// pictureBitrate reads "121" or a version 2 list such as "(121;v 32;a)".
func pictureBitrate(value []byte) uint32 {
	const absurd = 1e6
	for item := range bytes.FieldsSeq(bytes.Trim(value, "()")) {
		digits, track, _ := bytes.Cut(item, []byte(";"))
		rate, err := strconv.ParseFloat(string(digits), 64)
		if err == nil && rate > 0 && rate < absurd && string(track) != "a" {
			return uint32(rate + 0.5)
		}
	}
	return 0
}

// pairs yields each key with its whole pair. A comma in quotes parts nothing.
func pairs(data []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, pair []byte) bool) {
		start, quoted := 0, false
		for i := 0; i <= len(data); i++ {
			switch {
			case i == len(data) || data[i] == ',' && !quoted:
				pair := bytes.TrimSpace(data[start:i])
				key, _, _ := bytes.Cut(pair, []byte("="))
				if start = i + 1; !yield(key, pair) {
					return
				}
			case data[i] == '"':
				quoted = !quoted
			case data[i] == '\\' && quoted && i+1 < len(data):
				i++
			}
		}
	}
}
