package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/viewtally/viewtally/cmd/internal/audience"
)

// A shape is a kind of audience.
type shape struct {
	audience.Options
	// real dresses the requests as real packagers and players make them.
	real bool
}

var shapes = map[string]shape{
	"default":     {},
	"busy":        {Options: audience.Options{Hours: 1}},
	"long-tail":   {Options: audience.Options{Videos: 1_000_000, Zipf: 0.8}},
	"short-plays": {Options: audience.Options{Segments: 3}},
	"real":        {real: true},
}

// write writes the shape's log, and returns its right figures.
func (s shape) write(path string) ([]audience.Figures, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	var log io.Writer = out
	if s.real && !s.JSON {
		log = &dresser{out: out}
	}
	truth, err := audience.Write(s.Options, log)
	// The sync keeps the writing of the log out of what is timed next.
	return truth, errors.Join(err, out.Flush(), file.Sync())
}

// sql fills in how a peer finds the video of an HLS segment's path.
func (s shape) sql(script, byFolder string) string {
	if s.real {
		byFolder = "substring(path, 1, " + strconv.Itoa(len("/hls/")+slugLength) + ")"
	}
	return strings.ReplaceAll(script, "$HLS_VIDEO", byFolder)
}

const slugLength = len("v0123456789")

// The layouts of real packagers, given a video's name and a segment's number.
var layouts = []struct{ manifest, segment string }{
	{"%s.m3u8", "%s%d.ts"},                                 // ffmpeg in a shared folder
	{"%s.m3u8", "%s-%d.ts"},                                // nginx-rtmp
	{"%s.m3u8", "%s_720p_%05d.ts"},                         // MediaConvert
	{"%s/master.m3u8", "%s/stream_0/data%02d.ts"},          // ffmpeg with variants
	{"%s/master.m3u8", "%s/0/index%d.ts"},                  // ffmpeg with numbered folders
	{"%s/index.m3u8", "%s/segment_%03d.ts"},                // a folder a video
	{"%s/playlist.m3u8", "%s/1280x720/media_w71_b9_%d.ts"}, // Wowza
}

var players = []string{
	"Lavf/59.27.100", "libmpv", "VLC/3.0.20 LibVLC/3.0.20", "curl/7.88.1",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/154.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/152.0.0.0 Safari/537.36",
}

// What hls.js sends, given its buffer's length, a session and a sequence number.
const cmcdQuery = "CMCD=bl%%3D%%28%d%%29%%2Cbr%%3D%%28169%%29%%2Ccid%%3D%%22title-114%%22%%2Cd%%3D6000%%2Cmtp%%3D%%28500%%29%%2Csf%%3Dh" +
	"%%2Csid%%3D%%22%08x-8b9a-4721-ab54-bf3246e5baf4%%22%%2Csn%%3D%d%%2Cst%%3Dv%%2Csta%%3Dp%%2Cv%%3D2"

// A dresser rewrites combined lines in ways that leave every figure as it is.
type dresser struct {
	out  *bufio.Writer
	rest []byte
}

func (d *dresser) Write(data []byte) (int, error) {
	d.rest = append(d.rest, data...)
	whole := bytes.LastIndexByte(d.rest, '\n') + 1
	for line := range strings.Lines(string(d.rest[:whole])) {
		if _, err := d.out.WriteString(dress(line)); err != nil {
			return 0, err
		}
	}
	d.rest = append(d.rest[:0], d.rest[whole:]...)
	return len(data), nil
}

func dress(line string) string {
	const request, userAgent = 1, 5
	parts := strings.Split(line, `"`)
	address, _, _ := strings.Cut(line, " ")
	viewer := crc32.ChecksumIEEE([]byte(address))
	if viewer%3 == 0 && !strings.Contains(parts[userAgent], "bot") {
		parts[userAgent] = players[viewer/3%uint32(len(players))]
	}
	if rest, streamed := strings.CutPrefix(parts[request], "GET /hls/"); streamed {
		name := rest[:slugLength]
		layout := layouts[crc32.ChecksumIEEE([]byte(name))%uint32(len(layouts))]
		path := fmt.Sprintf(layout.manifest, name)
		if _, digits, isSegment := strings.Cut(rest, "seg_"); isSegment {
			number, _ := strconv.Atoi(digits[:len("00000")])
			if path = fmt.Sprintf(layout.segment, name, number); viewer%4 == 0 {
				path += "?" + fmt.Sprintf(cmcdQuery, number*700%30_000, viewer, number)
			}
		}
		parts[request] = "GET /hls/" + path + " HTTP/1.1"
	}
	return strings.Join(parts, `"`)
}
