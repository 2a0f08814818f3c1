package audience

import (
	"bufio"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A Crowd is an audience that moves on only when asked, and so can be played
// in real time. It goes on for ever, at the pace of Lines in Hours.
type Crowd struct {
	site
	tally
	options    Options
	random     *rand.Rand
	logs       []*bufio.Writer
	popularity []float64 // cumulative, by video
	playing    queue
	arrival    float64 // when the next play starts, in Unix seconds
	between    float64 // the mean of the seconds between arrivals
}

// NewCrowd returns a crowd that stands at options.Start.
func NewCrowd(options Options, logs ...io.Writer) (*Crowd, error) {
	o, err := options.complete(len(logs))
	if err != nil {
		return nil, err
	}
	c := &Crowd{
		site:       site{seed: o.Seed, named: o.Lifelike},
		tally:      newTally(),
		options:    o,
		random:     rand.New(rand.NewPCG(o.Seed, 7)),
		popularity: make([]float64, o.Videos),
		arrival:    float64(o.Start.Unix()),
		between:    o.Hours * 3600 * (5 + 0.7*o.Segments) / float64(o.Lines),
	}
	sum := 0.0
	for video := range c.popularity {
		sum += math.Pow(float64(video+1), -o.Zipf)
		c.popularity[video] = sum
	}
	for _, log := range logs {
		c.logs = append(c.logs, bufio.NewWriterSize(log, 1<<20))
	}
	return c, nil
}

// Until writes the requests made before t.
func (c *Crowd) Until(t time.Time) error {
	for p := c.earliest(); p.at < seconds(t); p = c.earliest() {
		c.advance(p)
	}
	return c.flush()
}

// Rush adds plays of one video, given by its place in popularity from 0, that
// start ever faster between from and to. The crowd must not be past from.
func (c *Crowd) Rush(video, plays int, from, to time.Time) {
	for range plays {
		p := c.newPlay(seconds(from) + math.Sqrt(c.random.Float64())*to.Sub(from).Seconds())
		p.viewer += c.options.Viewers // newcomers
		c.start(p, video)
	}
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// earliest returns the play whose request comes next.
func (c *Crowd) earliest() *play {
	for len(c.playing) == 0 || c.arrival < c.playing[0].at {
		p := c.newPlay(c.arrival)
		video, _ := slices.BinarySearch(c.popularity, c.random.Float64()*c.popularity[len(c.popularity)-1])
		c.start(p, video)
		c.arrival += c.random.ExpFloat64() * c.between / c.bustle()
	}
	return c.playing[0]
}

// bustle is how busy the site is now, with 1 as the day's mean.
func (c *Crowd) bustle() float64 {
	if !c.options.Lifelike {
		return 1
	}
	const peakHour = 18
	return 1 + 0.6*math.Cos((c.arrival/3600-peakHour)*2*math.Pi/24)
}

func (c *Crowd) newPlay(at float64) *play {
	viewer := int(float64(c.options.Viewers) * math.Pow(c.random.Float64(), 1.5))
	return &play{at: at, viewer: viewer, edge: c.random.IntN(len(c.logs)), crawler: c.random.IntN(50) == 0}
}

func (c *Crowd) start(p *play, video int) {
	p.video, p.steps = video, 4+int(c.random.ExpFloat64()*c.options.Segments)
	if c.delivery(video) == progressive {
		p.steps = 3 + c.random.IntN(4)
	}
	if c.random.IntN(5) == 0 {
		p.edge = balanced
	}
	heap.Push(&c.playing, p)
}

// advance logs the next request of p, which is the earliest play.
func (c *Crowd) advance(p *play) {
	r := c.request(p)
	c.log(p, r)
	if r.media && !p.crawler {
		c.count(c.id(p.video), p, r.bytes)
	}
	if p.step++; p.step == p.steps {
		heap.Pop(&c.playing)
		return
	}
	p.at += r.wait
	heap.Fix(&c.playing, 0)
}

func (c *Crowd) log(p *play, r request) {
	line, clock := `%s - - [%s] "GET %s HTTP/1.1" %d %d "%s" "%s"`+"\n", "02/Jan/2006:15:04:05 -0700"
	if c.options.JSON {
		line = `{"remote_addr":"%s","time":"%s","method":"GET","uri":"%s","status":%d,"body_bytes_sent":%d,"referer":"%s","user_agent":"%s"}` + "\n"
		clock = "2006-01-02T15:04:05-07:00"
	}
	edge := p.edge
	if edge == balanced {
		edge = c.random.IntN(len(c.logs))
	}
	userAgent, referrer := crawlerAgent, "-"
	if !p.crawler {
		userAgent, referrer = c.userAgent(p.viewer), c.referrer(p.viewer, p.video)
	}
	at := time.Unix(int64(p.at), 0).UTC().Format(clock)
	fmt.Fprintf(c.logs[edge], line, c.address(p.viewer), at, r.path, r.status, r.bytes, referrer, userAgent) // flush reports errors
}

func (c *Crowd) flush() (err error) {
	for _, log := range c.logs {
		err = errors.Join(err, log.Flush())
	}
	return err
}
