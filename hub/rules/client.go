package rules

import "strings"

// A Client is what a user agent says of the program and the device behind it.
// Either is empty if it does not say.
type Client struct {
	Player string // or browser
	Device string // desktop, mobile, tablet or tv
	fault  Reason
}

// User-agent libraries are made for pages: they call curl a crawler and ffmpeg a
// phone, and know no players. So these lists are our own. In each, the first
// sign found in the lower-case user agent wins.
type sign struct{ text, means string }

var players = []sign{
	{"applecoremedia", "AVPlayer"}, {"exoplayer", "ExoPlayer"}, {"androidxmedia3", "ExoPlayer"},
	{"stagefright", "Android"}, {"vlc", "VLC"}, {"mpv", "mpv"}, {"kodi", "Kodi"}, {"lavf", "FFmpeg"},
	{"gstreamer", "GStreamer"}, {"roku", "Roku"}, {"crkey", "Chromecast"}, {"nsplayer", "Windows Media"},
	{"curl/", "curl"}, {"wget/", "Wget"}, {"okhttp", "Android"}, {"dalvik", "Android"},
	{"edg/", "Edge"}, {"edge/", "Edge"}, {"edga/", "Edge"}, {"edgios/", "Edge"}, {"opr/", "Opera"}, {"opera", "Opera"},
	{"samsungbrowser", "Samsung Internet"}, {"yabrowser", "Yandex"}, {"vivaldi", "Vivaldi"}, {"silk/", "Silk"},
	{"firefox/", "Firefox"}, {"fxios/", "Firefox"}, {"crios/", "Chrome"}, {"chrome/", "Chrome"},
	{"trident/", "Internet Explorer"}, {"applewebkit/", "Safari"},
}

var devices = []sign{
	{"apple tv", "tv"}, {"appletv", "tv"}, {"smart-tv", "tv"}, {"smarttv", "tv"}, {"android tv", "tv"},
	{"googletv", "tv"}, {"hbbtv", "tv"}, {"bravia", "tv"}, {"web0s", "tv"}, {"roku", "tv"}, {"crkey", "tv"},
	{"; aft", "tv"}, {" tv ", "tv"}, {"playstation", "tv"}, {"xbox", "tv"},
	{"ipad", "tablet"}, {"tablet", "tablet"}, {"silk/", "tablet"},
	{"iphone", "mobile"}, {"mobile", "mobile"}, {"exoplayer", "mobile"}, {"androidxmedia3", "mobile"},
	{"dalvik", "mobile"}, {"stagefright", "mobile"},
	{"android", "tablet"}, // its browsers say "Mobile" on a phone
	{"windows", "desktop"}, {"macintosh", "desktop"}, {"x11", "desktop"},
}

func (r *Rules) readClient(userAgent string) Client {
	lower := strings.ToLower(userAgent)
	client := Client{Player: findSign(players, lower), Device: findSign(devices, lower)}
	switch {
	case matchesAny(r.ignoreAgents, userAgent):
		client.fault = IgnoredAgent
	case isRobot(lower, client):
		client.fault = Crawler
	}
	return client
}

func findSign(signs []sign, lower string) string {
	for _, s := range signs {
		if strings.Contains(lower, s.text) {
			return s.means
		}
	}
	return ""
}
