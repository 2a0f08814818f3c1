package naming

import (
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/media"
)

const (
	uuid      = "1beb71ae-e47c-44e7-b6f7-7cfb4447bba0"
	uuidAsHex = "1beb71aee47c44e7b6f77cfb4447bba0"
	otherUUID = "7e12f374-0e98-4c53-bdf5-1a3d105bb2b0"
)

func locate(path string) Place {
	cut := strings.LastIndexByte(path, '/') + 1
	folder, file := ReadFolder(path[:cut]), ReadFile(path[cut:])
	return Locate(&folder, &file)
}

func TestEveryKnownProduct(t *testing.T) {
	tested := map[string]bool{}
	for _, tc := range []struct {
		path, video string
		class       media.Class // if it has no extension
		secrets     []string
	}{
		{path: "/emby/Videos/41/stream", video: "/emby/videos/41", class: media.File},
		{path: "/emby/videos/41/hls1/main/0.ts", video: "/emby/videos/41"},
		{path: "/jf/Videos/" + uuidAsHex + "/stream.mkv", video: "/jf/videos/" + uuid},
		{path: "/Videos/" + uuid + "/stream", video: "/videos/" + uuid, class: media.File},
		{path: "/Videos/" + uuidAsHex + "/Trickplay/320/0"},
		{path: "/Audio/" + uuidAsHex + "/universal", class: media.File},
		{path: "/api/assets/" + uuid + "/video/playback", video: "/api/assets/" + uuid, class: media.File},
		{path: "/hls/p/7/sp/700/serveFlavor/entryId/1_ab/v/1/flavorId/1_cd/name/a.mp4/seg-1.ts", video: "/p/7/entryId/1_ab"},
		{path: "/media/encoded/23/editor/" + uuidAsHex + ".talk.mp4.mp4", video: "/media/hls/" + uuidAsHex},
		{path: "/media/original/user/editor/" + uuidAsHex + ".talk.mp4", video: "/media/hls/" + uuidAsHex},
		{path: "/images/transcoded/3/38/Tide.ogv/Tide.ogv.480p.vp9.webm", video: "/images/3/38/Tide"},
		{path: "/presentation/" + uuidAsHex + "00000000-17/deskshare/deskshare.webm", video: "/presentation/" + uuidAsHex + "00000000-17"},
		{path: "/static/org/engage-player/" + uuid + "/" + otherUUID + "/presenter.mp4", video: "/static/org/engage-player/" + uuid},
		{path: "/static/streaming-playlists/hls/" + uuid + "/" + otherUUID + "-480-fragmented.mp4", video: "/static/streaming-playlists/hls/" + uuid},
		{path: "/static/web-videos/" + uuid + "-480.mp4", video: "/static/web-videos/" + uuid},
		{path: "/api/events/1796604243.1-cm3uej/clip.mp4", video: "/vod/event/1796604243.1-cm3uej"},
		{path: "/live/gate.live.flv", video: "/live/gate"},
		{path: "/a.ism/QualityLevels(990000)/Fragments(video=100)", class: media.File},
		{path: "/a.isml/Manifest(format=m3u8-aapl)", class: media.Manifest},
		{path: "/hlsr/T0ken/user1/pass1/204/8237da/204_415.ts", video: "/live/204", secrets: []string{"T0ken", "user1", "pass1"}},
		{path: "/live/user7316/0Q0CpDqs22/20417.m3u8", secrets: []string{"user7316", "0Q0CpDqs22"}},
		{path: "/live/user7316/0Q0CpDqs22/204.ts", secrets: []string{"user7316", "0Q0CpDqs22"}},
		{path: "/movie/u1/IzRIHkr4IH/20417.mkv", secrets: []string{"u1", "IzRIHkr4IH"}},
		{path: "/series/2020/TheBigShow/1080.mp4"},
		{path: "/live/eu1/Channel4HD/800000.m3u8"},
		{path: "/index.php/s/aB3dE5gH7jK9mN1/download", video: "/index.php/s/aB3dE5gH7jK9mN1/download", secrets: []string{"aB3dE5gH7jK9mN1"}},
		{path: "/public.php/dav/files/aB3dE5gH7jK9mN1/talk.mp4", video: "/public.php/dav/files/aB3dE5gH7jK9mN1/talk", secrets: []string{"aB3dE5gH7jK9mN1"}},
		{path: "/tokenpluginfile.php/" + uuidAsHex + "/27/talk.mp4", video: "/pluginfile.php/27/talk", secrets: []string{uuidAsHex}},
	} {
		if video, p := productVideo(locate(tc.path).ID); p == nil && tc.video != "" || p != nil && video != tc.video {
			t.Errorf("%s: got the video %s, want %q", tc.path, video, tc.video)
		}
		if class := ProductClass([]byte(tc.path)); class != tc.class {
			t.Errorf("%s: got the class %d, want %d", tc.path, class, tc.class)
		}
		var secrets []string
		for _, span := range ProductSecrets([]byte(tc.path)) {
			secrets = append(secrets, tc.path[span[0]:span[1]])
		}
		if !slices.Equal(secrets, tc.secrets) {
			t.Errorf("%s: got the secrets %q, want %q", tc.path, secrets, tc.secrets)
		}
		for p := range productsOf(tc.path) {
			tested[p.sign] = true
		}
	}
	for _, p := range products {
		if !tested[p.sign] {
			t.Errorf("no path above is of %s with the sign %s", p.name, p.sign)
		}
	}
}
