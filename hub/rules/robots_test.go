package rules

import (
	"regexp"
	"strings"
	"testing"
)

const (
	blink         = " AppleWebKit/537.36 (KHTML, like Gecko) "
	desktopChrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + blink + "Chrome/152.0.0.0 Safari/537.36"
	androidChrome = "Mozilla/5.0 (Linux; Android 10; K)" + blink + "Chrome/152.0.0.0 Mobile Safari/537.36"
	iPhoneWebView = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"
	appleNetwork  = " CFNetwork/1568.200.51 Darwin/24.1.0"
)

var robotAgents = map[string][]string{
	"says what it is": {
		"PetalBot", "Examplebot-Video/1.0", "BotOfOurs/2", desktopChrome + " ExampleSpider/3", "episode-importer/0.3",
		"Example Feed Parser", "clip_worker", "Overcast/1.0 Podcast Sync (+http://overcast.fm/)",
		"Example/1.0 Podcast Sync (url=https://player.example/1)", "nightly-audio-downloader/2",
	},
	"gives a contact, and no device": {
		"Misskey/2025.4.3 (https://social.example)", "Lemmy/0.19.8; +https://social.example",
		"PeerTube/7.0.1 (+https://tube.example)", "Example/1 (www.example.org)", "Example/1 (ops@example.org)",
		"Example/1.0 +https://example.app",
	},
	"is a browser that gives a contact": {desktopChrome + " (+https://example.org/about)", androidChrome + " ops@example.org"},
	"is compatible, but no browser": {
		"Mozilla/5.0 (compatible; Example/1.0)", androidChrome + " (compatible;Example)", "Mozilla/5.0+(compatible;+Example/1.0)",
	},
	"is a driven browser": {
		"Mozilla/5.0 (X11; Linux x86_64)" + blink + "HeadlessChrome/120.0.0.0 Safari/537.36",
		androidChrome + " Chrome-Lighthouse", desktopChrome + " Playwright/1.64",
	},
	"is on a person's device, unattended": {
		"atc/1.0 watchOS/10.0 model/Watch6,2 hwp/t8301 build/21R356 (6; dt:252)", "(null)/(null) watchOS/5.1 model/Watch3,4",
		"ShareSheetUI/1" + appleNetwork, "Example%20Transcriber/4" + appleNetwork,
	},
	"has a known name": {"Spotify/1.0", "Goodpods/2.4", "Google-Safety", "WhatsApp/2.23.20.0 A", "Synapse/1.120.0"},
	"says so late":     {desktopChrome + strings.Repeat(" Padding/1.0", 100) + " Examplebot"},
}

var viewerAgents = map[string][]string{
	"says nothing":               {"", "-", "Mozilla/5.0", "Example/1.0", "test", "播客/1709", "\xff\x00"},
	"is a referrer out of place": {"https://example.org/index.html"},
	"is a download tool": {
		"curl/8.5.0", "Wget/1.21.4", "Lavf/61.7.100", "aria2/1.37.0", "python-requests/2.32.3", "Go-http-client/2.0",
		"node-fetch/1.0 (+https://github.com/bitinn/node-fetch)", "FileDownloader/1.7.7",
	},
	"is a browser": {
		desktopChrome, androidChrome, "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
		"Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.2; Trident/6.0)", "Mozilla/5.0+(compatible;+MSIE+10.0;+Windows+NT+6.2)",
		"Mozilla/5.0 (compatible; Konqueror/4.5; Linux) KHTML/4.5.5 (like Gecko)",
	},
	"is a phone with an unlucky name": {
		"Mozilla/5.0 (Linux; Android 10; CUBOT X30)" + blink + "Chrome/120.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Linux; Android 9; CUBOT_P30 Build/me@host)" + blink + "Chrome/120.0 Mobile Safari/537.36",
	},
	"is an app's browser": {
		iPhoneWebView + " Instagram 350.0.0 (iPhone15,2; iOS 18_1; en_US; scale=3.00)", iPhoneWebView + " Lighthouse Church/2",
		iPhoneWebView + " [FBAN/FBIOS;FBCR/Spider Mobile]", androidChrome + " WhatsApp/2.24",
		"Mozilla/5.0 (Linux; Android 14; Pixel 8; wv)" + blink + "Chrome/152.0 Mobile Safari/537.36 QRScanner/3",
	},
	"is a television or a player": {
		"Mozilla/5.0 (SMART-TV; Linux; Tizen 7.0; Smart Monitor)" + blink + "94.0.4606.31/7.0 TV Safari/537.36",
		"Mozilla/5.0 (Linux; U) AppleWebKit/537.41 (compatible; LG NetCast.TV-2013)", "Roku/DVP-12.5 (12.5.0.4178)",
		"VLC/3.0.20 LibVLC/3.0.20", "Kodi/14.2 (X11; Linux x86_64; http://kodi.tv)", "Jellyfin-Server/10.10.3",
	},
	"is an app with a robot's word or name": {
		"Tweetbot/7" + appleNetwork, "Mastodon/6100" + appleNetwork, "BabyMonitor/2 (iPhone; iOS 18.1)", "Goodpods.iOS / 3.0",
		"SpiderCam/1.0 (Linux;Android 14) ExoPlayerLib/2.19.1", "Spotify/8.9.2 Volvo/32 (Volvo)",
	},
	"is an app that gives a contact": {
		"Overcast/3.0 (+http://overcast.fm/; iOS podcast app)", "Overcast (+http://overcast.fm/; Apple Watch podcast app)",
		"Example/2 (Android 14; +https://example.org)", "gPodder/3.11.4 (+http://gpodder.org/) Linux",
	},
}

func TestRobotsAreLeftOut(t *testing.T) {
	checkFaults(t, robotAgents, Crawler)
}

func TestViewersAreNotTakenForRobots(t *testing.T) {
	checkFaults(t, viewerAgents, Counted)
}

func checkFaults(t *testing.T, agents map[string][]string, want Reason) {
	t.Helper()
	rules := Default()
	for kind, userAgents := range agents {
		for _, userAgent := range userAgents {
			if got := rules.readClient(userAgent).fault; got != want {
				t.Errorf("%q %s: got %q, want %q", userAgent, kind, got, want)
			}
		}
	}
}

// A phrase with a capital, a digit or a hyphen would never be found.
func TestEveryPhraseCanBeFound(t *testing.T) {
	wellFormed := regexp.MustCompile(`^(\^ | )?[a-z]+( [a-z]+)* ?$`)
	for given, texts := range phrases {
		for _, text := range texts {
			if !wellFormed.MatchString(text) {
				t.Errorf("%q is not lower-case words between single spaces", text)
			}
			userAgent := text + "q"
			if !strings.HasPrefix(text, "^") {
				userAgent = "q" + userAgent
			}
			if got := clueOfWords(userAgent); got != clue(given) {
				t.Errorf("%q gives clue %d, but is listed under clue %d", text, got, given)
			}
		}
	}
}

func BenchmarkReadClient(b *testing.B) {
	rules := Default()
	for _, bc := range []struct{ name, userAgent string }{
		{"desktop", desktopChrome},
		{"phone", androidChrome},
		{"in-app", iPhoneWebView + " Instagram 350.0.0 (iPhone15,2; iOS 18_1; en_US; scale=3.00)"},
		{"app", "Podcasts/1650.1" + appleNetwork},
		{"tool", "Lavf/61.7.100"},
		{"robot", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"},
	} {
		b.Run(bc.name, func(b *testing.B) {
			for b.Loop() {
				rules.readClient(bc.userAgent)
			}
		})
	}
}
