package telemetry

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/testkit"
)

var present = time.Date(2026, 11, 2, 10, 0, 0, 0, time.UTC)

func newReader() *Reader { return NewReader(func() time.Time { return present }) }

// read describes a body's readings as "device metric time value", with times near the present as offsets.
func read(body string, origin Origin) string {
	list, err := newReader().Read([]byte(body), origin)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, r := range list.Readings {
		at := time.UnixMilli(r.Time).UTC()
		when := at.Format("2006-01-02T15:04:05.999")
		if offset := at.Sub(present); offset.Abs() < 24*time.Hour {
			when = offset.String()
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %v", r.Device, r.Metric, when, r.Value))
	}
	if list.Skipped > 0 {
		lines = append(lines, fmt.Sprint(list.Skipped, " skipped"))
	}
	return strings.Join(lines, "; ")
}

func TestBodies(t *testing.T) {
	cam, temp, old := Origin{Device: "cam"}, Origin{Device: "cam", Metric: "temp"}, Origin{Device: "cam", Old: true}
	for _, tc := range []struct {
		origin     Origin
		body, want string
	}{
		{Origin{}, `{"device":"cam-7","time":"2026-11-02T10:59:00+01:00","values":{"temp":41.5,"up":true,"time":3}}`, "cam-7 temp -1m0s 41.5; cam-7 up -1m0s 1; cam-7 time -1m0s 3"},
		{cam, `{"temp":-0.5,"door":false,"fw":"1.2","gps":{"lat":1},"rssi":null}`, "cam temp 0s -0.5; cam door 0s 0; 3 skipped"},
		{cam, `[{"device":7,"timestamp":1793613599.5,"v":3.3},{"time":1793613601000,"t":20}]`, "7 v -500ms 3.3; cam t 1s 20"},
		{cam, "{\"temp\":1}\r\n\r\n{\"temp\":2,\"time\":null}\r\n{\"temp\":3,\"time\":\"\"}", "cam temp 0s 1; cam temp 1ms 2; cam temp 2ms 3"},
		{Origin{}, `{"device":"caf\u00e9","metric":"temp","value":1e2}`, "café temp 0s 100"},
		{temp, `{"value":2,"time":"2026-11-02 09:00:00z"}`, "cam temp -1h0m0s 2"},
		{temp, " 41.5\n", "cam temp 0s 41.5"},
		{temp, `true`, "cam temp 0s 1"},
		{temp, `"online"`, "1 skipped"},
		{cam, `{"n":"kitchen","temp":21}`, "cam temp 0s 21; 1 skipped"},
		{cam, `[]`, ""},
		{old, `{"temp":1} {"temp":2,"time":1793613590} [{"n":"temp","t":-5,"v":3}]`, "cam temp -10s 2; 2 skipped"},

		{cam, `[{"n":"temp","t":-5,"v":1},{"n":"temp","t":2.5,"v":2,"ut":60,"own":1}]`, "cam temp -5s 1; cam temp 2.5s 2"},
		{Origin{}, `[{"bn":"meter/","bv":10,"bs":100,"bt":-60,"n":"power","v":1,"s":5},{"n":"power","t":30}]`,
			"meter power -1m0s 11; meter power.sum -1m0s 105; meter power -30s 10; meter power.sum -30s 100"},
		{Origin{}, `[{"n":"urn:dev:ow:10e2:voltage","u":"V","v":1},{"n":"site/cam/temp","v":2},{"n":"probe","s":3}]`,
			"urn:dev:ow:10e2 voltage 0s 1; site/cam temp 0s 2; probe value.sum 0s 3"},
		{cam, `[{"bn":"a:","n":"x","v":1}] [{"n":"y","v":2}]`, "a x 0s 1; cam y 0s 2"},
		{cam, `{"bn":"a:","n":"x","v":1} {"n":"y","v":2}`, "a x 0s 1; a y 0s 2"},
	} {
		if got := read(tc.body, tc.origin); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.body, got, tc.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("x", MaxName+1)
	for body, want := range map[string]string{
		`[{"a":1},{"temp":NaN}]`:                   `record 2: "temp" is NaN, which is not a finite number`,
		`[{"a":1},{"values":{"temp":-Infinity}}]`:  `record 2: "temp" is -Infinity, which is not a finite number`,
		`{"temp":1e999}`:                           `"temp" is 1e999, which is not a finite`,
		`{"temp":1.2.3}`:                           `"temp" is 1.2.3, which is not a finite`,
		`inf`:                                      `is inf, which is not a finite`,
		`Infinity`:                                 `not a finite`,
		`41,5`:                                     `not one number`,
		`41.5 C`:                                   `not one number`,
		`online`:                                   `not JSON`,
		`{"a":1} {"a":`:                            `record 2: it is not JSON: it ends too soon`,
		`[{"a":1},{"a":2},{a:3}]`:                  `record 3: it is not JSON`,
		`[{"a":1},2]`:                              `record 2: it is a JSON number, not an object`,
		`{"values":[1]}`:                           `"values" must be an object`,
		`{"a":1,"time":"1970-01-01T00:00:09Z"}`:    `"time" "1970-01-01T00:00:09Z" is before 2000`,
		`{"a":1,"time":"2027-01-01T00:00:00Z"}`:    `is over 30 days ahead`,
		`{"a":1,"time":"2026-11-02T10:00:00"}`:     `is not a time with a zone`,
		`{"a":1,"time":-1}`:                        `is not a time`,
		`{"a":1,"time":NaN}`:                       `is not a time`,
		`{"a":1,"time":true}`:                      `"time" must be a string or a number`,
		`{"a":1,"device":"` + long + `"}`:          `has 256 bytes, and may have 255`,
		`{"` + long + `":1}`:                       `has 256 bytes, and may have 255`,
		`{"a":1,"device":" "}`:                     `"device" is empty`,
		`{"a\u0000b":1}`:                           `without control characters`,
		"{\"a\xff\":1}":                            `must be UTF-8`,
		`[{"n":"a","v":1,"t":1e300}]`:              `is over 30 days ahead`,
		`[{"n":"a","v":1,"t":-1e300}]`:             `is before 2000`,
		`[{"n":"a","v":"1"}]`:                      `"v" is "1", which is not a finite number`,
		`[{"n":"a","v":1e308,"bv":1e308}]`:         `not a finite number`,
		`[{"n":"a","v":1,"bver":11}]`:              `only SenML up to version 10`,
		`[{"n":"a","v":1},{"n":"a","v":1,"x_":1}]`: `record 2: "x_" is a SenML extension`,
		strings.Repeat("[", 100_000):               `nested over 16 deep`,
	} {
		if got := read(body, Origin{Device: "cam"}); !strings.Contains(got, want) || !strings.HasPrefix(got, "record ") {
			t.Errorf("%.80s:\n got %s\nwant %s", body, got, want)
		}
	}
	if got := read(`{"temp":1}`, Origin{}); !strings.Contains(got, "?device=NAME") {
		t.Errorf("without a device: got %s", got)
	}
}

func TestNumbersAreReadToTheLastBit(t *testing.T) {
	random, reader := rand.New(rand.NewPCG(1, 1)), newReader()
	for range 5000 {
		want := math.Ldexp(random.NormFloat64(), random.IntN(200)-100)
		list, err := reader.Read(fmt.Append(nil, want), Origin{Device: "cam"})
		if testkit.Must(t, err); list.Readings[0].Value != want {
			t.Fatalf("got %v, want %v", list.Readings[0].Value, want)
		}
	}
}

func TestTheClockForgetsIdleSeriesAndLimitsItsLead(t *testing.T) {
	var c clock
	for i := range int64(20_000) {
		_, err := c.next(fmt.Append(nil, i), nil, earliest+i)
		testkit.Must(t, err)
	}
	if len(c.latest) > 2000 {
		t.Errorf("it remembers %d series", len(c.latest))
	}
	c.latest[[2]string{}] = earliest + mostLead
	if _, err := c.next(nil, nil, earliest); err == nil {
		t.Error("it ran over an hour ahead")
	}
}

func TestARestartRepeatsNoTimeOfABurst(t *testing.T) {
	before, after := newReader(), newReader()
	_, err := before.Read([]byte(`{"a":1} {"a":2} {"a":3}`), Origin{Device: "cam"})
	testkit.Must(t, err)
	after.Resume(before.Mark())
	list, err := after.Read([]byte(`{"a":4,"b":5}`), Origin{Device: "cam"})
	testkit.Must(t, err)
	if a, b := list.Readings[0].Time-present.UnixMilli(), list.Readings[1].Time-present.UnixMilli(); a != 3 || b != 0 {
		t.Errorf("got %d and %d ms after the present, want 3 and 0", a, b)
	}
}

// The packs are those of section 5.1, and the results are what its text states.
func TestTheExamplesOfRFC8428(t *testing.T) {
	const mobile = "D %RH 2011-10-31T13:24:24 20; D lon 2011-10-31T13:24:24 24.30621; D lat 2011-10-31T13:24:24 60.07965; " +
		"D %RH 2011-10-31T13:25:24 20.3; D lon 2011-10-31T13:25:24 24.30622; D lat 2011-10-31T13:25:24 60.07965; " +
		"D %RH 2011-10-31T13:26:24 20.7; D lon 2011-10-31T13:26:24 24.30623; D lat 2011-10-31T13:26:24 60.07966; " +
		"D %EL 2011-10-31T13:26:54 98; " +
		"D %RH 2011-10-31T13:27:24 21.2; D lon 2011-10-31T13:27:24 24.30628; D lat 2011-10-31T13:27:24 60.07967"
	device := strings.NewReplacer("D", "urn:dev:ow:10e2073a01080063")
	for _, tc := range []struct{ section, pack, want string }{
		{"5.1.1", `[{"n":"D","u":"Cel","v":23.1}]`, "D Cel 0s 23.1"},
		{"5.1.2", `[{"bn":"D:","n":"voltage","u":"V","v":120.1},{"n":"current","u":"A","v":1.2}]`, "D voltage 0s 120.1; D current 0s 1.2"},
		{"5.1.2", `[{"bn":"D:","bt":1.276020076001e+09,"bu":"A","bver":5,"n":"voltage","u":"V","v":120.1},
			{"n":"current","t":-5,"v":1.2},{"n":"current","t":-4,"v":1.3},{"n":"current","t":-3,"v":1.4},
			{"n":"current","t":-2,"v":1.5},{"n":"current","t":-1,"v":1.6},{"n":"current","v":1.7}]`,
			"D voltage 2010-06-08T18:01:16.001 120.1; D current 2010-06-08T18:01:11.001 1.2; D current 2010-06-08T18:01:12.001 1.3; " +
				"D current 2010-06-08T18:01:13.001 1.4; D current 2010-06-08T18:01:14.001 1.5; D current 2010-06-08T18:01:15.001 1.6; " +
				"D current 2010-06-08T18:01:16.001 1.7"},
		{"5.1.3", `[{"bn":"D","bt":1.320067464e+09,"bu":"%RH","v":20},{"u":"lon","v":24.30621},{"u":"lat","v":60.07965},
			{"t":60,"v":20.3},{"u":"lon","t":60,"v":24.30622},{"u":"lat","t":60,"v":60.07965},
			{"t":120,"v":20.7},{"u":"lon","t":120,"v":24.30623},{"u":"lat","t":120,"v":60.07966},{"u":"%EL","t":150,"v":98},
			{"t":180,"v":21.2},{"u":"lon","t":180,"v":24.30628},{"u":"lat","t":180,"v":60.07967}]`, mobile},
		{"5.1.4", `[{"n":"D","u":"%RH","t":1.320067464e+09,"v":20},{"n":"D","u":"lon","t":1.320067464e+09,"v":24.30621},
			{"n":"D","u":"lat","t":1.320067464e+09,"v":60.07965},{"n":"D","u":"%RH","t":1.320067524e+09,"v":20.3},
			{"n":"D","u":"lon","t":1.320067524e+09,"v":24.30622},{"n":"D","u":"lat","t":1.320067524e+09,"v":60.07965},
			{"n":"D","u":"%RH","t":1.320067584e+09,"v":20.7},{"n":"D","u":"lon","t":1.320067584e+09,"v":24.30623},
			{"n":"D","u":"lat","t":1.320067584e+09,"v":60.07966},{"n":"D","u":"%EL","t":1.320067614e+09,"v":98},
			{"n":"D","u":"%RH","t":1.320067644e+09,"v":21.2},{"n":"D","u":"lon","t":1.320067644e+09,"v":24.30628},
			{"n":"D","u":"lat","t":1.320067644e+09,"v":60.07967}]`, mobile},
		{"5.1.5", `[{"bn":"D:","n":"temp","u":"Cel","v":23.1},{"n":"label","vs":"Machine Room"},{"n":"open","vb":false},{"n":"nfv-reader","vd":"aGkgCg"}]`,
			"D temp 0s 23.1; D open 0s 0; 2 skipped"},
		{"5.1.6", `[{"bn":"2001:db8::2/","bt":1.320078429e+09,"n":"temperature","u":"Cel","v":25.2},{"n":"humidity","u":"%RH","v":30},
			{"bn":"2001:db8::1/","n":"temperature","u":"Cel","v":12.3},{"n":"humidity","u":"%RH","v":67}]`,
			"2001:db8::2 temperature 2011-10-31T16:27:09 25.2; 2001:db8::2 humidity 2011-10-31T16:27:09 30; " +
				"2001:db8::1 temperature 2011-10-31T16:27:09 12.3; 2001:db8::1 humidity 2011-10-31T16:27:09 67"},
		{"5.1.7", `[{"bn":"D:"},{"n":"temp","u":"Cel","v":23.1},{"n":"heat","u":"/","v":1},{"n":"fan","u":"/","v":0}]`, "D temp 0s 23.1; D heat 0s 1; D fan 0s 0"},
		{"5.1.7", `[{"bt":1.320078429e+09,"bu":"/","n":"2001:db8::3","v":0.5},{"n":"2001:db8::4","v":0.5},
			{"n":"2001:db8::3","t":0.1,"v":0},{"n":"2001:db8::4","t":0.1,"v":0}]`,
			"2001:db8::3 / 2011-10-31T16:27:09 0.5; 2001:db8::4 / 2011-10-31T16:27:09 0.5; " +
				"2001:db8::3 / 2011-10-31T16:27:09.1 0; 2001:db8::4 / 2011-10-31T16:27:09.1 0"},
	} {
		if got, want := read(device.Replace(tc.pack), Origin{}), device.Replace(tc.want); got != want {
			t.Errorf("section %s:\n got %s\nwant %s", tc.section, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"device":"a","time":1793613590,"values":{"b":1.5}}`)
	f.Add(`[{"bn":"a/","bt":-3,"bv":1,"n":"b","v":2,"s":1},{"vb":true}]`)
	reader := newReader()
	f.Fuzz(func(t *testing.T, body string) {
		list, err := reader.Read([]byte(body), Origin{Device: "cam"})
		if err != nil {
			return
		}
		for _, r := range list.Readings {
			if math.IsNaN(r.Value*0) || r.Time < earliest || min(len(r.Device), len(r.Metric)) == 0 || max(len(r.Device), len(r.Metric)) > MaxName {
				t.Errorf("got %+v", r)
			}
		}
	})
}
