package audience

import "fmt"

// A play is one client working through its requests.
type play struct {
	at            float64 // of its next request, in Unix seconds
	viewer, video int
	step, steps   int
	edge          int
	crawler       bool
}

// balanced is the edge of a play whose requests a load balancer spreads.
const balanced = -1

// A queue is a heap of plays, earliest first.
type queue []*play

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].at < q[j].at }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(p any)        { *q = append(*q, p.(*play)) }
func (q *queue) Pop() any {
	p := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return p
}

type request struct {
	path          string
	status, bytes int
	media         bool    // and delivered
	wait          float64 // seconds until the play's next request
}

// request returns what p asks for now: the page, its poster, a manifest if the
// video is streamed, and then the media.
func (c *Crowd) request(p *play) request {
	switch delivery := c.delivery(p.video); {
	case p.step == 0:
		return request{path: "/watch?v=" + c.slug(p.video), status: 200, bytes: 9000 + c.random.IntN(4000), wait: 0.2}
	case p.step == 1:
		return request{path: "/thumbs/" + c.slug(p.video) + ".jpg", status: 200, bytes: 20000 + int(c.hash(p.video)%30000), wait: 1 + c.random.Float64()*4}
	case p.step == 2 && delivery == dash:
		return request{path: c.id(p.video) + "/manifest.mpd", status: 200, bytes: 2400, wait: 0.1}
	case p.step == 2 && delivery == hls:
		return request{path: c.id(p.video) + "/master.m3u8", status: 200, bytes: 410, wait: 0.1}
	}
	r := c.mediaRequest(p)
	if p.viewer%5 == 0 {
		r.path += fmt.Sprintf("?token=%016x&expires=1893456000", c.hash(p.viewer^p.video<<20))
	}
	switch mishap := c.random.IntN(1000); {
	case mishap < 4:
		r.status, r.bytes, r.media = 404, 153, false
	case mishap < 7:
		r.status, r.bytes, r.media = 499, 0, false
	case mishap < 10: // a pause, on either side of the view gap
		r.wait = viewGap - 3 + float64(c.random.IntN(7))
	}
	return r
}

func (c *Crowd) mediaRequest(p *play) request {
	id, n, random := c.id(p.video), p.step-2, c.random
	switch c.delivery(p.video) {
	case progressive:
		return request{id + ".mp4", 206, 300_000 + random.IntN(20_000_000), true, random.ExpFloat64() * 40}
	case dash:
		return request{fmt.Sprintf("%s/chunk-stream%d-%05d.m4s", id, n%2, (n+1)/2), 200, 60_000 + random.IntN(900_000), true, 2}
	}
	rung := []string{"360p", "720p", "1080p"}[(p.viewer+n/12)%3]
	return request{fmt.Sprintf("%s/%s/seg_%05d.ts", id, rung, n-1), 200, 200_000 + random.IntN(2_500_000), true, 3 + random.Float64()*2}
}
