package cmcd

import (
	"strings"
	"testing"
)

func TestWhatIsKeptAndWhatItSays(t *testing.T) {
	for _, tc := range []struct {
		sent, kept string
		want       Report
	}{
		{`bl=6000,br=169,d=6000,ot=v,sid="a-b"`, `br=169,d=6000,ot=v`, Report{Bitrate: 169}},
		{`br=(121;v 32;a),bs,sta=p,v=2`, `br=(121;v 32;a),bs,sta=p,v=2`, Report{Playing: true, Stalled: true, Bitrate: 121}},
		{`br=(32;a 121;v),sta=s`, `br=(32;a 121;v),sta=s`, Report{Bitrate: 121}},
		{`br=64,ot=a`, `br=64,ot=a`, Report{}},
		{`br=0, bs=?0`, `br=0`, Report{}},
		{`cid="a,sta=p",nor="next.ts?token=1",com.example-key=1`, `cid="a,sta=p"`, Report{}},
		{`cid="/master.m3u8?token=1"`, ``, Report{}},
	} {
		kept := string(Keep(nil, []byte(tc.sent)))
		if got := Parse(kept); kept != tc.kept || got != tc.want {
			t.Errorf("%s: kept %s, which says %+v; want %s and %+v", tc.sent, kept, got, tc.kept, tc.want)
		}
	}
}

func FuzzKeep(f *testing.F) {
	f.Add(`br=(121;v 32;a),bs,cid="a\",b",nor="x?y",sta=p`)
	f.Fuzz(func(t *testing.T, sent string) {
		kept := string(Keep(nil, []byte(sent)))
		if report := Parse(kept); len(kept) > len(sent) || strings.Contains(kept, "?") || report.Bitrate > 1e6 {
			t.Errorf("kept %q, which says %+v", kept, report)
		}
	})
}
