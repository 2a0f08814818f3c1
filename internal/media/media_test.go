package media

import "testing"

func TestSignaturesAreKnownByTheirLook(t *testing.T) {
	for _, part := range []string{
		"bcdn_token=XjKnpXcAZ6YGkEYmK5KG37ESPDScGp9PMgeIYZwkQHa&expires=1794927488&token_path=/1658/",
		"exp=1794927488~acl=/v/*~hmac=9f86d081884c7d65",
		"hdntl=exp=1794927488~acl=",
		"*~data=hdntl~hmac=9f86d081884c7d65",
		"key=SECRET,end=1793620000",
		"key=a,ip=10.0.0.7",
		"Expires=1794927488&Signature=abc&Key-Pair-Id=K2",
		"token=x",
		"__token__=st=1",
		"md5=q1Zs8Hk0pLw3XyV7bN2mTg",
		"wowzatokenhash=q1Zs8Hk0pLw3XyV7bN2mTg==",
		"wmsAuthSign=c2VydmVyX3RpbWU9NS80LzIwMTI=",
		"q1Zs8Hk0pLw3XyV7bN2mTg==,1794927488",
		"1794927488,9f86d081884c7d659a2feaa0c55ad015",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI0MiJ9.q1Zs8Hk0pLw3XyV7bN2mTg",
		"203.0.113.7",
		"u_203.0.113.7_1794927488",
		"2001:db8::7",
		string(AppendStandIn(nil, 42)),
	} {
		if !IsSigned(part) {
			t.Errorf("%s is not taken for a signature", part)
		}
	}
	for _, part := range []string{
		"", "keynote", "video=1000000", "audio_eng=128000-video=1000000", "QualityLevels(9)", "Fragments(video=1794927488)",
		"year=2026", "key=minor", "monkey=TheGreatEscape2026", "session=opening-keynote-and-welcome", "exp=12",
		"start=1794927488,end=1794931088", "starttime=1794927488&endtime=1794931088", "Manifest(format=m3u8-aapl)",
		"a_,360,720,.mp4.urlset", "1.2.3.4", "v10.2.14.1", "120.0.6.0", "1.2.3.44.5", "17.11.2026.13", "192.168.1.64", "239.1.1.100:1234",
		"13:58:08", "mp4:sample.mp4", "9f86d081884c7d659a2feaa0c55ad015", "1794927488_9f86d081884c7d65", "signed-and-sealed-at-10",
		"HeyJude.live.1968", "Hello, world",
	} {
		if IsSigned(part) {
			t.Errorf("%s is taken for a signature", part)
		}
	}
}

func TestTheExtensionGivesTheClass(t *testing.T) {
	for path, want := range map[string]Class{
		"/a/master.M3U8": Manifest, "/a/v-video=9-12.dash": Segment, "/a/1.ec3": Segment, "/book.m4b": File, "/a.mp4": File,
		"/a.mp4/": Other, "/a.vtt": Other, "/mp4": Other, "/a.xm3u8": Other,
	} {
		if got, _ := Classify(path); got != want {
			t.Errorf("%s: got class %d, want %d", path, got, want)
		}
	}
}

func BenchmarkIsSigned(b *testing.B) {
	for b.Loop() {
		IsSigned("conference-2026")
	}
}
