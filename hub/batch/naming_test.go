package batch

import (
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
)

const uuid = "1beb71ae-e47c-44e7-b6f7-7cfb4447bba0"

func get(path string) event.Event {
	path, params, _ := strings.Cut(path, "?")
	return event.Event{Time: 1e12, Status: 200, Bytes: 5000, Path: []byte(path), Params: []byte(params)}
}

// videoOfLast counts one viewer's events, and returns the video of the last.
func videoOfLast(t *testing.T, events ...event.Event) string {
	g, _ := countAll(t, events, len(events), 1, 0)
	last, judge := events[len(events)-1], rules.Default().NewJudge()
	judge.Take(event.BatchOf(last))
	return g.NewNamer().Name(judge.Verdict(0, 0), last.Viewer, last.Time).Video
}

func TestAPathNamesItsVideo(t *testing.T) {
	for want, paths := range map[string][]string{
		"/v/intro": {"/v/intro.mp4", "/v/intro.webm", "/v/intro_720p.MP4", "/v/intro-1080p60.mp4", "/v/intro.1280x720.mkv", "/v/720p/intro.mp4",
			"//v/./intro.mp4", "/v/intro/intro.mp4", "/v/intro/480p.mp4", "/v/%69ntro.mp4"},
		"/v/lesson-1":            {"/v/lesson-1.mp4", "/v/lesson-1_360p.mp4"},
		"/v/run-10k":             {"/v/run-10k.mp4"},
		"/v/video2":              {"/v/video2.mp4"},
		"/v/42":                  {"/v/42.mp4"},
		"/v/C++ basics":          {"/v/C++%20basics.mp4", "/v/C%2B%2B%20basics.mp4", "/v/C++ basics.mp4"},
		"/v/a%20b":               {"/v/a%2520b.mp4"},
		"/v/100%":                {"/v/100%.mp4"},
		"/v/caf%E9":              {"/v/caf%E9.mp4", "/v/caf\xe9.mp4"},
		"/media/site/video/talk": {"/media/site/video/talk.mp4"},
		"/vod/ocean": {"/vod/ocean/720p/seg_003.ts", "/vod/ocean/stream_0/data00.ts", "/vod/ocean/ocean3.ts", "/vod/ocean/0003.ts",
			"/vod/ocean/chunk-stream1-00004.m4s", "/vod/ocean/init.mp4", "/vod/ocean/init-stream0.m4s", "/vod/ocean/master.m3u8",
			"/vod/ocean/ocean.mpd", "/vod/ocean/720p/index.m3u8", "/vod/ocean/ocean_720p_003.ts", "/vod/ocean/index_1_00012.ts",
			"/vod/ocean/audio/en/mp4a/seg-1.m4s", "/vod/ocean/hls/video_720p/3.m4s", "/vod/ocean/128000_12.m4s", "/vod/ocean/fileSequence3.aac"},
		"/hls/cam": {"/hls/cam-12.ts", "/hls/cam12.ts", "/hls/cam_720p_00012.ts", "/hls/cam.m3u8", "/hls/cam_720p.m3u8", "/hls/cam_init.mp4",
			"/hls/cam_low-7.ts", "/hls/cam-chunk-stream0-00001.m4s"},
		"/hls/cam1":                   {"/hls/cam1-12.ts", "/hls/cam1.m3u8"},
		"/hls/v100342":                {"/hls/v100342-12.ts", "/hls/v100342_720p_00012.ts", "/hls/v100342.m3u8"},
		"/hls/stream2":                {"/hls/stream2-12.ts", "/hls/stream2.m3u8"},
		"/hls/1042":                   {"/hls/1042-12.ts", "/hls/1042/stream_0/data00.ts"},
		"/vod/a.mp4":                  {"/vod/a.mp4/media_w71_0.ts", "/vod/a.mp4/playlist.m3u8"},
		"/hls/a_,360,720,.mp4.urlset": {"/hls/a_,360,720,.mp4.urlset/seg-1-f2-v1-a1.ts"},
		"/hls/" + uuid:                {"/hls/" + uuid + "/7e12f374-0e98-4c53-bdf5-1a3d105bb2b0-480-fragmented.mp4", "/hls/" + uuid + "-720.mp4"},
		"/" + uuid:                    {"/" + uuid + "/play_720p.mp4"},
		"/videos/" + uuid:             {"/videos/" + uuid + "/hls1/main/2.ts"},
		"/vod/7":                      {"/vod/7/index0.ts", "/vod/7/index.m3u8"},
		"/media/site/video/7":         {"/media/site/video/7/index0.ts"},
		"/":                           {"/seg_1.ts"},
		"/stream?id=a b":              {"/stream.mp4?id=a%20b"},
	} {
		for _, path := range paths {
			if got := videoOfLast(t, get(path)); got != want {
				t.Errorf("%s: got %s, want %s", path, got, want)
			}
		}
	}
}

func TestAViewersManifestsSettleWhatAPathLeavesOpen(t *testing.T) {
	for _, tc := range []struct{ fetched, want string }{
		{"/hls/ep10.ts", "/hls/ep"},
		{"/hls/ep1.m3u8 /hls/ep10.ts", "/hls/ep1"},
		{"/hls/ep2.m3u8 /hls/ep10.ts", "/hls/ep"},
		{"/old/ep1.m3u8 /hls/ep10.ts", "/hls/ep"},
		{"/hls/ep10.m3u8 /hls/ep1.m3u8 /hls/ep103.ts", "/hls/ep10"},
		{"/hls/ep10.m3u8 /hls/ep1.m3u8 /hls/ep10.ts", "/hls/ep1"},
		{"/hls/part-2-intro3.m3u8 /hls/part-2-intro37.ts", "/hls/part-2-intro3"},
		{"/hls/lesson-1.m3u8 /hls/lesson-10.ts", "/hls/lesson-1"},
		{"/hls/video1.m3u8 /hls/video10.ts", "/hls/video1"},
		{"/hls/1042.m3u8 /hls/10420.ts", "/hls/1042"},
		{"/hls/ep1.m3u8 /hls/ep12-3.ts", "/hls/ep12"},
		{"/vod/ocean/720.m3u8 /vod/ocean/7200.ts", "/vod/ocean"},
		{"/vod/ocean/stream_0.m3u8 /vod/ocean/stream_00.ts", "/vod/ocean"},
		{"/vod/7/index.m3u8 /vod/7/index0.ts", "/vod/7"},
		{"/vod/master.m3u8 /vod/7/index0.ts", "/vod"},
		{"/vod/ocean/master.m3u8 /vod/ocean/v0/fileSequence1.ts", "/vod/ocean"},
		{"/vod/ocean/stream.mpd /vod/ocean/video/1/seg-1.m4s", "/vod/ocean"},
		{"/dash/city/manifest.mpd /dash/city/audio.mp4", "/dash/city"},
		{"/videos/cats.m3u8 /videos/video1.mp4", "/videos/video1"},
	} {
		var events []event.Event
		for path := range strings.FieldsSeq(tc.fetched) {
			events = append(events, get(path))
		}
		if got := videoOfLast(t, events...); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.fetched, got, tc.want)
		}
	}
}

func TestOnlyARecentManifestThatArrivedClaims(t *testing.T) {
	const second, hour = 1000, 3600 * 1000
	for _, tc := range []struct {
		before int64
		status uint16
		want   string
	}{
		{3 * hour, 200, "/hls/ep1"}, {0, 304, "/hls/ep1"}, {-2 * second, 200, "/hls/ep1"},
		{13 * hour, 200, "/hls/ep"}, {-60 * second, 200, "/hls/ep"}, {0, 404, "/hls/ep"},
	} {
		manifest := get("/hls/ep1.m3u8")
		manifest.Time, manifest.Status = manifest.Time-tc.before, tc.status
		if got := videoOfLast(t, manifest, get("/hls/ep10.ts")); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}
