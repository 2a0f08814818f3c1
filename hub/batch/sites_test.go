package batch

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/event"
)

// plays turns lines of "VIEWER: STEP..." into events a second apart. A step is a
// path, which may end in #SIZE; "+N", a wait of so many seconds; or "beacon=PATH".
// A viewer may be BROWSER/USER. Unless it is given, a path's size follows from its last part.
func plays(script string) (events []event.Event) {
	clocks := map[string]int64{}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		who, steps, _ := strings.Cut(strings.TrimSpace(line), ":")
		browser, user, signed := strings.Cut(who, "/")
		for step := range strings.FieldsSeq(steps) {
			if wait, err := strconv.ParseInt(step, 10, 64); err == nil {
				clocks[browser] += 1000 * wait
				continue
			}
			path, size, sized := strings.Cut(strings.ReplaceAll(step, "UUID", uuid), "#")
			path, isBeacon := strings.CutPrefix(path, "beacon=")
			e := get(path)
			clocks[browser] += 1000
			e.Time, e.Viewer = e.Time+clocks[browser], xxh3.HashString(browser)
			e.Bytes = 100_002 + int64(xxh3.HashString(path[strings.LastIndexByte(path, '/'):])%900)
			if sized {
				e.Bytes, _ = strconv.ParseInt(size, 10, 64)
			}
			if isBeacon {
				e.Kind = event.Beacon
			}
			if signed {
				e.User = xxh3.HashString(user)
			}
			events = append(events, e)
		}
	}
	return events
}

func viewsOf(g *generation.Generation) map[string]int {
	views := map[string]int{}
	for _, view := range g.Views {
		views[strings.ReplaceAll(string(g.ID(view.Video)), uuid, "UUID")]++
	}
	return views
}

// wantViews counts some events as they come, and then singly and out of order.
func wantViews(t *testing.T, name string, events []event.Event, want map[string]int) {
	t.Helper()
	for _, batchSize := range []int{len(events), 1} {
		g, _ := countAll(t, events, batchSize, 2, 0)
		if got := viewsOf(g); !maps.Equal(got, want) {
			t.Errorf("%s, in batches of %d: got %v, want %v", name, batchSize, got, want)
			return
		}
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	}
}

type site struct {
	name, script string
	want         map[string]int
}

func TestManifestsTieAVideosPartsTogether(t *testing.T) {
	for _, s := range []site{
		{"renditions with names of their own", `
			a: /vod/kiln.m3u8 /vod/kiln_tiny.m3u8 /vod/kiln_tiny_000.ts /vod/kiln_huge.m3u8 /vod/kiln_huge_001.ts`,
			map[string]int{"/vod/kiln": 1}},
		{"a time in each piece's name", `
			a: /hls/fm/live.m3u8 /hls/fm/aac_lofi.m3u8 /hls/fm/aac_lofi_4_1793728800_5.ts /hls/fm/aac_lofi_4_1793728804_6.ts`,
			map[string]int{"/hls/fm": 1}},
		{"pieces in whole files' clothes", `
			a: /dash/pitch.mpd /dash/pitch-4023.m4v /dash/pitch-4023.m4a /dash/pitch-8023.m4v`,
			map[string]int{"/dash/pitch": 1}},
		{"pieces with random names", `
			a: /s/one.m3u8 /s/a81f9c02e7.ts /s/5be20d7a1c.ts +60 /s/two.m3u8 /s/c3d94e1f0a.ts /s/77ab10fe3d.ts`,
			map[string]int{"/s/one": 1, "/s/two": 1}},
		{"a manifest in a folder beside its tracks", `
			a: /c/film/mpds/x9.mpd /c/film/video/720_2400000/dash/segment_0.m4s /c/film/audio/1_stereo_128000/dash/segment_0.m4s`,
			map[string]int{"/c/film": 1}},
		{"a stream named only by its first query", `
			a: /api/stream.m3u8?src=yard /api/hls/playlist.m3u8 /api/hls/segment.ts +90 /api/stream.m3u8?src=door /api/hls/segment.ts`,
			map[string]int{"/api?src=yard": 1, "/api?src=door": 1}},
		{"a beacon for a named manifest", `
			a: beacon=/vod/42/keynote.m3u8 /vod/42/segment_000.ts
			b: beacon=/vod/42/keynote.m3u8
			c: /vod/43/720p/segment_000.ts beacon=/vod/43/panel.m3u8`,
			map[string]int{"/vod/42": 2, "/vod/43": 1}},
		{"a viewer whose master is not in the log", `
			a: /hls/cam.m3u8 /hls/cam_tiny.m3u8 /hls/cam_tiny-1.ts /hls/cam_huge.m3u8 /hls/cam_huge-2.ts
			b: /hls/cam_tiny.m3u8 /hls/cam_tiny-7.ts`,
			map[string]int{"/hls/cam": 2}},
		{"videos with short numbers in one folder", `
			a: /s/41.m3u8 /s/41_0_250.m3u8 /s/41_0_250_00000.ts /s/41_2_900_00001.ts /s/7.m3u8 /s/70.ts /s/712.ts`,
			map[string]int{"/s/41": 1, "/s/7": 1}},
		{"renditions with short numbers", `
			a: /s/reef/index.m3u8 /s/reef/1.m3u8 /s/reef/1_000.ts +60 /s/reef/2.m3u8 /s/reef/2_010.ts`,
			map[string]int{"/s/reef": 1}},
		{"playlists with one name, and pieces in folders by the clock", `
			a: /tv/index.m3u8 /tv/set-a/mono.m3u8 /tv/set-a/19/55/04-06000.ts /tv/set-b/mono.m3u8 /tv/set-b/19/56/10-06000.ts`,
			map[string]int{"/tv": 1}},
		{"tracks with a key in their names", `
			a: /app/hall/main-feed.m3u8 /app/hall/chunklist_1_video_mi7K.m3u8 /app/hall/seg_1_310_video_mi7K.m4s
			a: /app/hall/part_1_311_0_video_mi7K.m4s /app/hall/chunklist_2_audio_mi7K.m3u8 /app/hall/part_2_311_0_audio_mi7K.m4s`,
			map[string]int{"/app/hall": 1}},
		{"a master that an application serves", `
			a: /api/videos/12/master.m3u8 /store/12/0/index.m3u8 /store/12/0/seg1.ts +60 /store/12/1/index.m3u8 /store/12/1/seg9.ts`,
			map[string]int{"/store/12": 1}},
		{"a master with a suffix", `
			a: /s/stream1_adaptive.m3u8 /s/stream1_720p2000kbps.m3u8 /s/stream1_720p2000kbps01.ts /s/stream1_360p800kbps02.ts`,
			map[string]int{"/s/stream1": 1}},
		{"pieces that continue their playlist's name", `
			a: /v/agm.mp4.m3u8 /v/agm.mp4Frag1Num0.ts /v/agm.mp4Frag2Num1.ts`,
			map[string]int{"/v/agm.mp4": 1}},
		{"two streams with the commonest keys", `
			a: /hls/stream.m3u8 /hls/stream-7.ts +60 /hls/stream2.m3u8 /hls/stream2-9.ts`,
			map[string]int{"/hls": 1, "/hls/stream2": 1}},
		{"random pieces elsewhere under the video's number", `
			a: /v/2081813814204758965/pl/Hn2zVYzE.m3u8 /v/2081813814204758965/vid/0/3RxVPKmWXN.m4s /v/2081813814204758965/aud/3/Bc56j1xhQp.m4s`,
			map[string]int{"/v/2081813814204758965": 1}},
		{"pieces that mention their manifest", `
			a: /radio/jazz.mpd /radio/chunk-jazz1-014.m4s /radio/classical-evening.mpd /radio/chunk-classical-evening0-003.m4s`,
			map[string]int{"/radio/jazz": 1, "/radio/classical-evening": 1}},
		{"random pieces in a rendition's folder", `
			a: /d/XrH08M26/index.m3u8 /d/XrH08M26/1200kb/hls/index.m3u8 /d/XrH08M26/1200kb/hls/lVZwwYkm.ts +60 /d/XrH08M26/1200kb/hls/vdLDvyAu.ts`,
			map[string]int{"/d/XrH08M26": 1}},
		{"tracks in folders for their kinds", `
			a: /p/talk.mpd /p/video/talk_720p.mp4 /p/audio/talk_eng.mp4`,
			map[string]int{"/p/talk": 1}},
		{"a title that begins with another", `
			a: /s/ad.m3u8 /s/ad_360p.m3u8 /s/ad_360p_1.ts /s/ad_long_master.m3u8 /s/ad_long_360p.m3u8 /s/ad_long_360p_1.ts
			b: /s/ad_360p.m3u8 /s/ad_360p_1.ts /s/ad_long_360p.m3u8 /s/ad_long_360p_1.ts`,
			map[string]int{"/s/ad": 2, "/s/ad_long": 2}},
		{"a playlist with pieces is no master", `
			a: /hls/cam.m3u8 /hls/cam-back.m3u8 /hls/cam-1.ts /hls/cam-back-1.ts`,
			map[string]int{"/hls/cam": 1, "/hls/cam-back": 1}},
		{"a file beside a stream is no track of it", `
			a: /v/lesson.m3u8 /v/lesson0.ts /v/lesson-2.mp4`,
			map[string]int{"/v/lesson": 1, "/v/lesson-2": 1}},
		{"a video with one path keeps it", `
			a: /live/news/index.m3u8 /live/news/tracks-v1a1/mono.m3u8 /live/news/tracks-v1a1/seg-1.ts`,
			map[string]int{"/live/news/tracks-v1a1": 1}},
	} {
		wantViews(t, s.name, plays(s.script), s.want)
	}
}

func TestWhatAllViewersShowSettlesTheRest(t *testing.T) {
	for _, s := range []site{
		{"a token, by equal sizes", `
			a: /t/eccfb951c0c93aaecdb4/film/index0.ts
			b: /t/e58246548b4059e5f182/film/index0.ts
			c: /t/abcdefabcdefabcdefab/film/index0.ts`,
			map[string]int{"/film": 3}},
		{"a token and its expiry, by names that recur", `
			a: /get/Xk29fLq8Zp3mN7/1793620000/reef.mp4#50001
			b: /get/b7Rt5Yw1Qa9sD4/1793620007/reef.mp4#60002
			c: /get/M3nB8vC2xZ6lK1/1793620013/dune.mp4#70003
			d: /get/p9Oi4Uy7Tr2eW5/1793620019/dune.mp4#80004`,
			map[string]int{"/get/reef": 2, "/get/dune": 2}},
		{"random ids with one file name", `
			a: /u/Xk29fLq8Zp3mN7/recording.mp4#50002
			b: /u/b7Rt5Yw1Qa9sD4/recording.mp4#60002`,
			map[string]int{"/u/Xk29fLq8Zp3mN7/recording": 1, "/u/b7Rt5Yw1Qa9sD4/recording": 1}},
		{"a signature, as the first version stored it", `
			a: /token=abcDEF123456&expires=1793620000&path=%2Fv%2F/v/a.mp4
			b: /signed-0123456789abcdef/v/a.mp4`,
			map[string]int{"/v/a": 2}},
		{"a signature that is all the name there is", `
			a: /play/signed-0123456789abcdef/video.mp4#50002
			b: /play/signed-fedcba9876543210/video.mp4#60002`,
			map[string]int{"/play/signed-0123456789abcdef/video": 1, "/play/signed-fedcba9876543210/video": 1}},
		{"a viewer's key after the video's id", `
			a: /v/d2dd80ef45a028c9ea1036d98932ebd4/ufrvs6t0/avc.mp4#50002 +60 /v/b3f21ee96fa1614721ee55f82394de72/ufrvs6t0/avc.mp4#60002
			b: /v/d2dd80ef45a028c9ea1036d98932ebd4/hsqey8y3/avc.mp4#70002 +60 /v/b3f21ee96fa1614721ee55f82394de72/hsqey8y3/avc.mp4#80002
			c: /v/b3f21ee96fa1614721ee55f82394de72/px08adgj/avc.mp4#90002`,
			map[string]int{"/v/d2dd80ef45a028c9ea1036d98932ebd4": 2, "/v/b3f21ee96fa1614721ee55f82394de72": 3}},
		{"a transcoder's settings, and a file called after its folder", `
			a: /up/q_auto,w_720/reel.mp4 /up/q_auto,vc_vp9/reel.webm /v/agm/agm_720.mp4 /v/agm/seg1.ts`,
			map[string]int{"/up/q_auto,w_720/reel": 1, "/v/agm": 1}},
		{"bitrates, widths and brackets", `
			a: /v/reef_800.mp4 /v/reef_2500.mp4 /v/dune-800.mp4 /v/dune-1200.mp4 /v/kiln%20(720p).mp4 /v/kiln%20(1080p).mp4`,
			map[string]int{"/v/reef": 1, "/v/dune": 1, "/v/kiln": 1}},
		{"a store beside a format, and beside another store", `
			a: /videos/reef.mp4 /hls/reef/seg1.ts /live/news/seg1.ts /vod/news/seg1.ts`,
			map[string]int{"/hls/reef": 1, "/live/news": 1, "/vod/news": 1}},
		{"uploads beside their streams", `
			a: /m/1/master.m3u8 /m/1/720p/seg1.ts /m/2/master.m3u8 /m/2/720p/seg1.ts
			b: /m/1/Holiday.mp4 /m/2/Wedding.mp4`,
			map[string]int{"/m/1": 2, "/m/2": 2}},
		{"trailers beside their films", `
			a: /m/1/master.m3u8 /m/1/720p/seg1.ts /m/2/master.m3u8 /m/2/720p/seg1.ts
			b: /m/1/promo.mp4 /m/2/promo.mp4`,
			map[string]int{"/m/1": 1, "/m/2": 1, "/m/1/promo": 1, "/m/2/promo": 1}},
		{"a hash for each file", `
			a: /get/47f492ecb21358ff7bf8/reef_720.mp4 /get/88c5ad9fd571e3463c8c/reef_360.mp4
			b: /get/890bd00a7d856b7a875b/dune_720.mp4 /get/9535b627033e6fc8ad88/dune_360.mp4`,
			map[string]int{"/get/reef": 1, "/get/dune": 1}},
		{"ids within ids, for two packagings", `
			a: /out/308941760ed132107a0c/2861b22fcb5c200e0524/index.m3u8 /out/308941760ed132107a0c/a5d9ea2b9762a8473828/index_1_0.ts
			b: /out/308941760ed132107a0c/8ea95b726efab68ee466/index.mpd /out/308941760ed132107a0c/eeb59a1beb109345e2ff/index_video_1_1.mp4`,
			map[string]int{"/out/308941760ed132107a0c": 2}},
		{"a setting's id under several videos' ids", `
			a: /out/308941760ed132107a0c/2861b22fcb5c200e0524/seg1.ts /out/64af004b6ab4cb4b02d7/2861b22fcb5c200e0524/seg1.ts#70002`,
			map[string]int{"/out/308941760ed132107a0c/2861b22fcb5c200e0524": 1, "/out/64af004b6ab4cb4b02d7/2861b22fcb5c200e0524": 1}},
		{"pieces called after a file", "a: /v/talk.mp4.ts\nb: /v/talk.mp4", map[string]int{"/v/talk": 2}},
		{"a size and a rate in one word", `
			a: /s/cam_720p2000kbps000001966.ts /s/cam_360p800kbps000001979.ts`,
			map[string]int{"/s/cam": 1}},
		{"numbered videos under their owner's hash", `
			a: /m/8df4f4269fb5c3da5bb69bb8/0412/index.m3u8 /m/8df4f4269fb5c3da5bb69bb8/0412/seg1.ts
			b: /m/8df4f4269fb5c3da5bb69bb8/0413/index.m3u8 /m/8df4f4269fb5c3da5bb69bb8/0413/seg1.ts`,
			map[string]int{"/m/8df4f4269fb5c3da5bb69bb8/0412": 1, "/m/8df4f4269fb5c3da5bb69bb8/0413": 1}},
		{"presets, and months", `
			a: /v/712/phone/reef.mp4 /v/712/content/reef.mp4 /v/713/phone/dune.mp4
			b: /up/2025/11/news.mp4 /up/2025/12/news.mp4 /up/2026/01/talk.mp4`,
			map[string]int{"/v/712/reef": 1, "/v/713/phone/dune": 1, "/up/2025/11/news": 1, "/up/2025/12/news": 1, "/up/2026/01/talk": 1}},
		{"one title with words that may be renditions", `
			a: /v/cardio-low.mp4 /v/cardio-high.mp4 /v/yoga.mp4`,
			map[string]int{"/v/cardio-low": 1, "/v/cardio-high": 1, "/v/yoga": 1}},
		{"a signature after the video's UUID", `
			a: /u/UUID/824127447381df2a23ebc31a:07/480.mp4
			b: /u/UUID/0758cae34421f9142d79f4cc:08/720.mp4 /u/UUID/268878336eab29705fa1f94d:08/480.mp4#5002`,
			map[string]int{"/u/UUID": 2}},
		{"lessons under a UUID", `
			a: /c/UUID/intro.mp4 +300 /c/UUID/knots_720p.mp4 /c/UUID/knots_360p.mp4`,
			map[string]int{"/c/UUID/intro": 1, "/c/UUID/knots": 1}},
		{"two cameras under a UUID", `
			a: /c/UUID/speaker.mp4 /c/UUID/slides.mp4`,
			map[string]int{"/c/UUID": 1}},
		{"one upload under a UUID", `
			a: /c/UUID/episode-12.mp3
			b: /c/UUID/episode-12_hq.mp4`,
			map[string]int{"/c/UUID": 2}},
		{"an id in two spellings", `
			a: /hls/UUID/seg1.ts
			b: /files/1BEB71AEE47C44E7B6F77CFB4447BBA0.mp4`,
			map[string]int{"/hls/UUID": 2}},
		{"a random name in two places", `
			a: /vod/Xk29fLq8Zp3mN7b7Rt/seg1.ts
			b: /api/items/Xk29fLq8Zp3mN7b7Rt/clip.mp4`,
			map[string]int{"/vod/Xk29fLq8Zp3mN7b7Rt": 2}},
		{"renditions and formats", `
			a: /v/reef_hd.mp4 /v/reef_sd.mp4 /v/dune-720.mp4 /v/dune-1080.mp4 /v/kiln-720.mp4 /hls/cam-1.ts
			b: /dash/cam-1.m4s /v/sky-high.mp4`,
			map[string]int{"/v/reef": 1, "/v/dune": 1, "/v/kiln-720": 1, "/hls/cam": 2, "/v/sky-high": 1}},
		{"several routes to one video", `
			a: /show-player/7/bees.mp3 /scene/2/stream.mpd/0_v.webm /scene/2/stream.mpd/0_a.webm
			b: /show-download/7/bees.mp3 /scene/2/stream.m3u8/0.ts`,
			map[string]int{"/show-player/7/bees": 2, "/scene/2": 2}},
		{"a rendition within a name", `
			a: /v/reef_360p_final.mp4 /v/reef_720p_final.mp4 /v/high-tide.mp4 /v/low-tide.mp4 /v/run-5k.mp4 /v/run-10k.mp4`,
			map[string]int{"/v/reef_final": 1, "/v/high-tide": 1, "/v/low-tide": 1, "/v/run-5k": 1, "/v/run-10k": 1}},
		{"numbers that only look like heights", `
			a: /show/ep-360.mp3 /show/ep-479.mp3 /show/ep-480.mp3 /v/4100.mp4 /v/4200.mp4`,
			map[string]int{"/v/4100": 1, "/v/4200": 1, "/show/ep-360": 1, "/show/ep-479": 1, "/show/ep-480": 1}},
	} {
		wantViews(t, s.name, plays(s.script), s.want)
	}
}

func TestDifferentVideosStayApart(t *testing.T) {
	const other, third = "7e12f374-0e98-4c53-bdf5-1a3d105bb2b0", "39769d3f-24ac-442f-bd29-ba823f7fb82a"
	for _, script := range []string{
		"a: /c/UUID/1/index.m3u8 /c/UUID/1/seg1.ts\nb: /c/UUID/2/index.m3u8 /c/UUID/2/seg1.ts",
		"a: /c/UUID/python.mp4\nb: /c/UUID/python-advanced.mp4\nc: /c/UUID/my-web-page.mp4\nd: /c/UUID/my-small-garden.mp4",
		"a: /c/UUID/hello.mp4#5002\nb: /c/UUID/summary.mp4#6002\nc: /c/" + other + "/hello.mp4#7002\nd: /c/" + other + "/summary.mp4#8002\n" +
			"e: /c/" + third + "/hello.mp4#9002\nf: /c/" + third + "/summary.mp4#4002",
		"a: /cs101/Week1Lecture2Part1.mp4\nb: /bio200/Week1Lecture2Part1.mp4",
		"a: /v/lesson.m3u8 +600 /v/lesson-1.mp4\nb: /v/lesson.m3u8 +600 /v/lesson-2.mp4",
		"a: /c/web/intro.mp4\nb: /c/mobile/intro.mp4\nc: /c/rust/intro.mp4",
		"a: /v/fiat-500.mp4\nb: /v/fiat-600.mp4\nc: /v/games-1900.mp4\nd: /v/games-2000.mp4\ne: /v/ep144.mp4\nf: /v/ep240.mp4",
		"a: /c/101/week1/lecture.mp4\nb: /c/101/week2/lecture.mp4\nc: /c/102/week1/lab.mp4",
	} {
		g, _ := countAll(t, plays(script), 100, 1, 0)
		if got, want := viewsOf(g), strings.Count(script, "\n")+1; len(got) != want {
			t.Errorf("%s\ngot %v, want %d videos", script, got, want)
		}
	}
}

func TestUsersTellViewersApart(t *testing.T) {
	for _, s := range []site{
		{"behind one router", "room/ann: /v/a.mp4\nroom/bob: /v/a.mp4", map[string]int{"/v/a": 2}},
		{"sharing an account", "here/guest: /v/a.mp4\nthere/guest: /v/a.mp4", map[string]int{"/v/a": 2}},
		{"with beacons", "room: beacon=/v/a.mp4\nroom/ann: /v/a.mp4\nroom/bob: /v/a.mp4\nroom: /v/a.mp4", map[string]int{"/v/a": 2}},
		{"and later with none", "room/ann: /v/a.mp4\nroom: +2000 /v/a.mp4 /v/b.mp4", map[string]int{"/v/a": 2, "/v/b": 1}},
	} {
		wantViews(t, s.name, plays(s.script), s.want)
	}
}

func TestAChosenUserIsOneViewerEverywhere(t *testing.T) {
	events := plays("phone/ann: /v/a.mp4\nphone: beacon=/v/a.mp4\nlaptop/ann: /v/a.mp4")
	for i := range events {
		events[i].UserIsViewer = events[i].User != 0
	}
	message := event.Event{Kind: event.Message, Time: events[0].Time, Viewer: events[0].User, Path: []byte("/v/a")}
	wantViews(t, "two devices and a message", append(events, message), map[string]int{"/v/a": 1})
}

func TestARequestLasts(t *testing.T) {
	const film = "/v/film.mp4#2000000000" // 4.4 hours at 1 Mbit/s
	for _, tc := range []struct {
		name, script string
		duration     event.Duration // of the large requests
		want         int
	}{
		{"stamped at its end", "a: /v/film.mp4 +5400 " + film, 0, 1},
		{"stamped at its start", "a: " + film + " +5400 /v/film.mp4", 0, 1},
		{"but not both", "a: /v/film.mp4 +5400 " + film + " +7200 /v/film.mp4 +5400 " + film, 0, 2},
		{"too small for the silence", "a: /v/film.mp4 +5400 /v/film.mp4#600000000", 0, 2},
		{"again the next day", "a: " + film + " +86400 " + film, 0, 2},
		{"with a logged end", "a: /v/film.mp4 +5400 " + film, event.DurationOf(5_400_000, false), 1},
		{"with a logged start", "a: " + film + " +5400 /v/film.mp4", event.DurationOf(5_400_000, true), 1},
		{"a quick download", "a: /v/film.mp4 +5400 " + film, event.DurationOf(60_000, false), 2},
	} {
		events := plays(tc.script)
		for i := range events {
			if events[i].Bytes > 1e9 {
				events[i].Duration = tc.duration
			}
		}
		wantViews(t, tc.name, events, map[string]int{"/v/film": tc.want})
	}
}

func TestAStreamTakenForManyVideosIsPointedOut(t *testing.T) {
	for size, warns := range map[string]bool{"400000": true, "40000000": false} {
		script := "a:"
		for n := range 150 {
			script += " /radio/x" + strconv.Itoa(n) + "x.ts#" + size
		}
		g, _ := countAll(t, plays(script), 1000, 1, 0)
		if got := strings.Join(g.Warnings, ""); strings.Contains(got, `150 videos`) != warns || warns && !strings.Contains(got, `match = "^(/radio)/"`) {
			t.Errorf("for %s bytes each, the warnings are %q", size, got)
		}
	}
}

// FuzzAnySite builds a site from odd parts. A panic in naming would stop every recount.
func FuzzAnySite(f *testing.F) {
	parts := []string{
		"", "a", "7", "41", "720", "720p", "hd", "hls", "videos", "live", "stream", "index", "master", "seg", "audio", "x.mp4", "01",
		uuid, "308941760ed132107a0cdba2b44b9084", "Xk29fLq8Zp3mN7b7Rt", "b7Rt5Yw1Qa9sD4M3nB", "1793620000", "signed-0123456789abcdef",
		"w_720,q_auto", "%2F", "%3F", "..", "é", "(", "-", "emby", "entryId", "hlsr",
	}
	joints, extensions := []string{"/", "/", "/", "_", "-", ".", ""}, []string{".m3u8", ".mpd", ".ts", "12.ts", ".mp4", "", ".m3u8?v=1"}
	for seed := range uint64(150) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 3))
		parts := slices.Clone(parts)
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		var events []event.Event
		for range 150 {
			path := []string{"/", "/", "/", ""}[random.IntN(4)]
			for range random.IntN(5) {
				path += parts[random.IntN(6)] + joints[random.IntN(len(joints))]
			}
			e := get(path + parts[random.IntN(6)] + extensions[random.IntN(len(extensions))])
			e.Kind = []event.Kind{event.KeptRequest, event.KeptRequest, event.KeptRequest, event.Beacon, event.KeptManifest}[random.IntN(5)]
			e.Viewer, e.Time, e.Bytes = random.Uint64N(1+seed%40)<<56, e.Time+random.Int64N(60)*1000, 5002+random.Int64N(3)
			events = append(events, e)
		}
		want, _ := countAll(t, events, len(events), 1, 0)
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		got, _ := countAll(t, events, 3, 2, 0)
		if !maps.Equal(viewsOf(got), viewsOf(want)) {
			t.Errorf("in one order the views are %v, and in another %v", viewsOf(want), viewsOf(got))
		}
		for id := range viewsOf(got) {
			if unseen := id + "/x"; got.Evidence.Lessons.Guess(unseen, unseen) == "" {
				t.Errorf("there is no guess for %s", unseen)
			}
		}
		if viewsOf(got)[""] > 0 {
			t.Error("a video has no id")
		}
	})
}
