package audience

import (
	"fmt"
	"strings"
)

// A site derives all that is fixed about a video or a viewer from its number.
type site struct {
	seed  uint64
	named bool
}

// A delivery is how a video reaches players, and the folder that it lies in.
type delivery string

const (
	progressive delivery = "/videos/"
	dash        delivery = "/dash/"
	hls         delivery = "/hls/"
)

const crawlerAgent = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

// hash is SplitMix64's mixer.
func (s site) hash(n int) uint64 {
	x := (uint64(n) + 1 + s.seed<<32) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s site) delivery(video int) delivery {
	switch s.hash(video) >> 40 % 10 {
	case 0, 1, 2:
		return progressive
	case 3:
		return dash
	}
	return hls
}

var (
	subjects = strings.Fields(`coral-reef sourdough northern-lights bike-repair night-train jazz-piano volcano
		street-food watercolour chess-openings tiny-house beekeeping mars-rover pottery sea-otters bouldering espresso`)
	sequels = []string{"", "-explained", "-up-close", "-for-beginners", "-live", "-in-a-minute", "-behind-the-scenes", "-highlights", "-questions", "-revisited", "-bloopers"}
)

func (s site) slug(video int) string {
	if s.named && video < len(subjects)*len(sequels) {
		return subjects[video%len(subjects)] + sequels[video%len(sequels)] // coprime lengths, so no name comes twice
	}
	return fmt.Sprintf("v%05x%05x", s.hash(video)&0xfffff, video)
}

func (s site) id(video int) string { return string(s.delivery(video)) + s.slug(video) }

func (s site) address(viewer int) string {
	if h := s.hash(^viewer); h%4 == 0 {
		return fmt.Sprintf("2001:db8:%x:%x::%x", viewer>>16+1, viewer&0xffff, h>>8&0xfffe+1)
	}
	n := uint32(viewer) * 2654435761 & 0xfffffff // one to one, inside the reserved 240/4
	return fmt.Sprintf("%d.%d.%d.%d", 240+n>>24, n>>16&255, n>>8&255, n&255)
}

func (s site) referrer(viewer, video int) string {
	switch {
	case viewer%7 == 0:
		return fmt.Sprintf("https://blog%d.example.net/post/%d", video%50, video)
	case s.named && viewer%7 < 4:
		return []string{"https://search.example.com/", "https://social.example.com/", "https://news.example.com/"}[viewer%7*viewer%5%3]
	}
	return "https://video.example.org/watch?v=" + s.slug(video)
}

func (s site) userAgent(viewer int) string {
	h := s.hash(viewer + 1<<30)
	version := 140 - int(h>>8%6*(h>>16%5))
	switch h % 10 {
	case 0, 1, 2:
		return fmt.Sprintf("Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36", version)
	case 3, 4, 5:
		return fmt.Sprintf("Mozilla/5.0 (Linux; Android %d; SM-A%d) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Mobile Safari/537.36", 12+h>>24%4, 100+h>>32%20, version)
	case 6, 7:
		return fmt.Sprintf("Mozilla/5.0 (iPhone; CPU iPhone OS 18_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.%[1]d Mobile/15E148 Safari/604.1", h>>24%7)
	case 8:
		return fmt.Sprintf("Mozilla/5.0 (X11; Linux x86_64; rv:%d.0) Gecko/20100101 Firefox/%[1]d.0", version)
	}
	return fmt.Sprintf("AppleCoreMedia/1.0.0.22A%d (Apple TV; U; CPU OS 18_0 like Mac OS X; en_us)", 3300+h>>24%40)
}
