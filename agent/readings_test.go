package agent_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent/internal/mqtttest"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

const firstReading = 1_750_000_000 // Unix seconds

func (s *site) readings() api.Readings {
	return ask[api.Readings](s, api.ReadingsSubject, api.ReadingsRequest{})
}

func (s *site) readingCount() (count int) {
	for _, row := range s.readings().Readings {
		count += int(row.Count)
	}
	return count
}

func (s *site) awaitReadings(least int) {
	s.TB.Helper()
	testkit.Eventually(s.TB, func() error {
		count := s.readingCount()
		return want(count >= least, "the hub has %d readings, not %d; the agent said:\n%s", count, least, &s.said)
	})
}

func TestReadingsOverHTTP(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.HTTP, s.config.Logs = testkit.FreeAddress(t), nil
	s.startAgent()
	s.awaitMetric("hub_connected", 1)
	for _, tc := range []struct{ query, body, want string }{
		{"", `{"device":"cam","time":"2026-01-02T10:00:00Z","values":{"temp":41.5}}`, `202 {"accepted":1}`},
		{"?device=cam", "\uFEFF" + `{"time":"2026-01-02T10:00:00Z","temp":99,"fw":"1.2"}`, `202 {"accepted":1,"skipped":1}`},
		{"?device=cam", `[{"temp":7},{"temp":NaN}]`, `400 {"error":"record 2: \"temp\" is NaN, which is not a finite number`},
		{"", `[{"bn":"cam/","n":"temp","t":-60,"v":40}]`, `202 {"accepted":1}`},
		{"?device=cam&metric=temp", `44`, `202 {"accepted":1}`},
	} {
		status, reply, err := s.call("/v1/readings"+tc.query, tc.body)
		s.must(err)
		s.must(contains(fmt.Sprint(status, " ", reply), tc.want))
	}
	s.awaitReadings(3)
	s.awaitMetric("readings_skipped_total", 1)
	if got := s.readings().Readings; len(got) != 1 || got[0].Count != 3 || got[0].Min != 40 || got[0].Max != 44 || got[0].Last != 44 {
		t.Errorf("got %+v, want 41.5, 40 and 44", got)
	}
}

// Each device sends the values from 0 up, so its count and mean show any loss or repeat.
func TestMQTTReadingsArriveOnceEachThroughKillsAndAnOutage(t *testing.T) {
	t.Parallel()
	const timed, untimed = 4, 1 // devices
	each := 2500
	if *full {
		each = 25_000
	}
	s, broker := newSite(t), mqtttest.Start(t)
	s.config.HTTP, s.config.Logs, s.config.MQTT.URL = testkit.FreeAddress(t), nil, broker.Address
	s.spawnAgent()
	s.awaitMetric("mqtt_connected", 1)

	const rounds = 5
	var publishers sync.WaitGroup
	defer publishers.Wait()
	for round := range rounds {
		for device := range timed + untimed {
			var lines []string
			for i := round * each / rounds; i < (round+1)*each/rounds; i++ {
				if lines = append(lines, fmt.Sprint(i)); device < timed {
					lines[len(lines)-1] = fmt.Sprintf(`{"time":%d,"n":%d}`, firstReading+i, i)
				}
			}
			publishers.Go(func() { broker.Publish(fmt.Sprintf("sensors/cam%d/n", device), strings.Join(lines, "\n")) })
		}
		s.awaitMessages(each / rounds)
		if round == 1 {
			s.stopHub()
		}
		s.stopAgent()
		publishers.Wait()
		if s.spawnAgent(); round == 3 {
			s.startHub()
		}
	}
	s.awaitReadings((timed + untimed) * each)
	// The broker keeps order, so any repeat comes before this.
	broker.Publish("sensors/last/n", "1")
	testkit.Eventually(t, func() error { return want(len(s.readings().Readings) > timed+untimed, "the last reading has not come") })
	for range 2 {
		for _, row := range s.readings().Readings[:timed+untimed] {
			if last := float64(each - 1); row.Count != int64(each) || row.Min != 0 || row.Max != last || row.Mean != last/2 {
				t.Errorf("got %+v, want the values from 0 to %v once each", row, last)
			}
		}
		ask[api.Generation](s, api.BatchRunSubject, api.Empty{})
	}
}

// awaitMessages waits until the agent has acknowledged at least so many since it started.
func (s *site) awaitMessages(least int) {
	testkit.Eventually(s.TB, func() (err error) {
		_, metrics, _ := s.call("/metrics", "")
		_, rest, _ := strings.Cut(metrics, "\nviewtally_agent_mqtt_messages_total ")
		var count int
		if _, err = fmt.Sscan(rest, &count); err == nil {
			err = want(count >= least, "the agent has taken %d messages", count)
		}
		return err
	})
}

// BenchmarkBulkReadings posts bodies of 10,000 readings of 1,000 series over two
// connections. The clients and the hub share the agent's cores.
func BenchmarkBulkReadings(b *testing.B) {
	const bodies, inBody, devices = 100, 10_000, 1000
	for name, format := range map[string]func(device int, at time.Time, value float64) string{
		"JSON": func(device int, at time.Time, value float64) string {
			return fmt.Sprintf(`{"device":"cam-%d","time":%q,"values":{"temp":%.1f}}`, device, at.Format(time.RFC3339), value)
		},
		"SenML": func(device int, at time.Time, value float64) string {
			return fmt.Sprintf(`{"bn":"cam-%d/","n":"temp","t":%d,"v":%.1f}`, device, at.Unix(), value)
		},
	} {
		b.Run(name, func(b *testing.B) {
			s, random := newSite(b), rand.New(rand.NewPCG(1, 1))
			s.config.HTTP, s.config.Logs, s.config.Flush = testkit.FreeAddress(b), nil, 0
			process := s.spawnAgent()
			s.awaitMetric("hub_connected", 1)
			sent := 0
			for b.Loop() {
				b.StopTimer()
				queue, records := make(chan string, bodies), make([]string, inBody)
				for range bodies {
					for i := range records {
						records[i] = format(sent%devices, time.Unix(int64(firstReading+sent/devices*10), 0).UTC(), 41.5+2*random.NormFloat64())
						sent++
					}
					queue <- "[" + strings.Join(records, ",") + "]"
				}
				close(queue)
				b.StartTimer()
				s.postReadings(queue)
			}
			b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "readings/s")
			testkit.Eventually(b, func() error {
				ask[api.Generation](s, api.BatchRunSubject, api.Empty{})
				return want(s.readingCount() == sent, "the hub lacks some readings")
			})
			s.stopAgent()
			b.ReportMetric(float64(sent)/(process.ProcessState.UserTime()+process.ProcessState.SystemTime()).Seconds(), "readings/cpu-s")
			ask[api.Holdings](s, api.SealSubject, api.Empty{})
			b.ReportMetric(float64(s.status().Stream.SegmentBytes)/float64(sent), "sealed-B/reading")
		})
	}
}

func (s *site) postReadings(bodies <-chan string) {
	var senders sync.WaitGroup
	for range 2 {
		senders.Go(func() {
			for body := range bodies {
				if status, reply, err := s.call("/v1/readings", body); status != http.StatusAccepted {
					s.TB.Errorf("%d %s %v", status, reply, err)
				}
			}
		})
	}
	senders.Wait()
}
