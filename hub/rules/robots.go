package rules

import (
	"regexp"
	"strings"
)

// A clue is something in a user agent that says whether a person is behind it.
// One user agent often holds several: crawlers claim to be phones, and apps give
// their makers' addresses. The clue that is listed last here decides.
type clue uint8

const (
	noClue         clue = iota // It counts, because any app may choose its own name.
	serverClue                 // It reads like a program on a server.
	deviceClue                 // It runs on a person's device, or is a known app.
	robotClue                  // It is a robot, whichever browser it claims to be.
	playerClue                 // It is a television or a native app, whatever its name.
	unattendedClue             // It may be on a person's device, but nobody is watching.
)

// phrases holds the phrases that give each clue. Only letters are compared: a
// space stands for the edge of a word, and ^ for the start of the user agent.
var phrases = [...][]string{
	serverClue: {
		// What it does.
		"fetch", "import", "parser", "process", "index", "search", "scan", "check", "monitor", "analy", "audit",
		"detect", "resolver", "convert", "optimiz", "aggregat", "classif", "extract", "catalog", "grabber", "puller",
		"preflight", "probe", "lookup", "archiv", "scrper", "tester", " poll", " stt ", "scribe", "speech",
		// What it is, or is part of.
		"bot", "service", "worker", "daemon", "pipeline", "hosting", "toolkit", " ai ", "mcp ", "on behalf of",
		// Readers of feeds, and collectors of whole podcasts.
		" feed ", "rss reader", " downloader ", "podcast download", "bulkdownload", "virtuallistener",

		// The rest give nothing but a name. Podcast hosts and directories:
		"blubrry", "castopod", "libsyn", "omnystudio", "podcastics", "podcloud", "redcircle", "simplecast",
		"supportingcast", "transistor", "zencastr", "amazon music podcast", "deezer podcasters", "goodpods",
		"metapodcast", "playnext", "podcst", "podhound", "podio ", "tentacles",
		// Audience research and advertising:
		"^ agma ", "criticalmention", "magellanai", "podcorn", "podtrac", "rephonic", "^ trackable ",
		// Speech recognition, automation and scraping:
		"deepgram", "pyannote", "zapier", "autohotkey", "mechanize", "zgrab",
		"^ newspaper ", "^ lychee ", "^ colly ", "^ jaunt ", "^ owler ",
		// Large platforms, and servers that preview or copy what their users link to:
		"^ google ", "^ googleagent ", "^ cloudflare ", "^ itms ", "^ storagegw ",
		"^ wordpress ", "^ mastodon ", "^ synapse ", "^ viber ", "cardyb", "imgproxy",
	},
	deviceClue: {
		" ios ", " ipados ", " tvos ", " macos ", " mac os ", " osx ", " darwin ", " kaios ", " apple watch ",
		"chromecast", " podcast app ", " player ",
		// Apps and download tools that give an address or a server's word, and no device.
		" gpodder ", "^ bullhorn ", "^ castero ", "^ castget ", "^ podchaser ", "^ podqast ", "^ podvine ",
		" radio downloader ", "^ node fetch ", "^ got ",
	},
	robotClue: {
		"bot ", "bots ", "crawl", "spider", "scrap", "slurp", "harvester", "preview", "screenshot", "uptime",
		"monitoring", "synthetic", "validator", "checker", "scanner", "fetcher", "inspect", "chrome lighthouse",
		"podcast sync", "podcast downloader", "podcastdownloader", "backfill",
		"facebookexternal", "facebookcatalog", "meta external", "googleother", "mediapartners", "google adwords",
		"embedly", "iframely", "vkshare", "chatgpt user", "heritrix", "pingdom", "statuscake",
		// WhatsApp's previewer gives its name alone; its browser also says Mozilla.
		"^ whatsapp ",
	},
	playerClue: {
		" cfnetwork ", " applecoremedia ", "exoplayer", " androidxmedia ", " dalvik ", " stagefright ",
		"smarttv", " smart tv ", " hbbtv ", " netcast ", " windows media player ",
		// Android's WebView and Facebook's browser, which add the app's own words.
		" wv ", " fban ",
	},
	unattendedClue: {
		"headless", "phantomjs", "puppeteer", "playwright", "selenium", "webdriver", "transcrib", "archiver",
		// Apple's share sheet fetches a link to preview it.
		"sharesheet", "sharingui", "sharingextension",
		// An Apple Watch fetches its own copy of what its phone already has.
		"^ atc ", "^ null null watchos ",
	},
}

// isRobot reports whether a lower-case user agent is a robot's. The client is
// what the same user agent says of its player and device.
func isRobot(lower string, client Client) bool {
	found := clueOfWords(lower)
	if found < robotClue {
		found = max(found, clueOfForm(lower))
	}
	if client.Player != "" || client.Device != "" {
		found = max(found, deviceClue)
	}
	return found == serverClue || found == robotClue || found == unattendedClue
}

// clueOfForm returns the clue that lies in a user agent's punctuation and digits.
// It is never stronger than robotClue.
func clueOfForm(lower string) clue {
	switch {
	case lower == "spotify/1.0", lower == "n8n": // Spotify's apps give a real version.
		return serverClue
	case isBareURL(lower): // A browser's referrer, from a log with its fields in another order.
		return deviceClue
	case claimsCompatibility(lower):
		return robotClue
	case !givesContact(lower):
		return noClue
	case strings.Contains(lower, "mozilla/"): // Apps may give an address, but browsers do not.
		return robotClue
	default:
		return serverClue
	}
}

func isBareURL(lower string) bool {
	isURL := strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")
	return isURL && !strings.Contains(lower, " ")
}

// claimsCompatibility reports whether a user agent says "compatible;" and then
// names something other than the few browsers that ever said so.
func claimsCompatibility(lower string) bool {
	_, name, found := strings.Cut(lower, "compatible;")
	if !found {
		return false
	}
	name = strings.TrimLeft(name, " +") // IIS logs a space as a plus sign.
	return !strings.HasPrefix(name, "msie") && !strings.HasPrefix(name, "konqueror")
}

var emailAddress = regexp.MustCompile(`\w@[a-z][\w.-]*\.[a-z]{2}`)

// givesContact reports whether a user agent holds a URL or an e-mail address.
func givesContact(lower string) bool {
	if strings.Contains(lower, "://") || strings.Contains(lower, "www.") {
		return true
	}
	return strings.Contains(lower, "@") && emailAddress.MatchString(lower)
}
