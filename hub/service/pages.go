package service

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	pagedResults = 16
	pageLife     = time.Minute
	// pageRows of the shortest rows would not fit in one message.
	pageRows = 20_000
)

// A Result is an answer with rows, of which Page gives some.
type Result struct {
	Rows int
	// Page encodes the reply that has the rows in [from, to), and next as its cursor.
	Page func(from, to int, next string) ([]byte, error)

	kept    time.Time
	perPage int // as many rows as fitted last time
}

// Pages hands out results that are too large for one message. It keeps the
// last few, so that all pages of one are from the same snapshot.
type Pages struct {
	results *lru.Cache[string, Result]
}

// NewPages returns Pages that keep no result yet.
func NewPages() *Pages {
	results, _ := lru.New[string, Result](pagedResults) // fails only for a size of zero
	return &Pages{results: results}
}

// First returns the encoded reply with a result's first rows, and whether that is all of them.
func (p *Pages) First(result Result) (reply []byte, whole bool, err error) {
	for _, id := range p.results.Keys() {
		if old, ok := p.results.Peek(id); ok && time.Since(old.kept) > pageLife {
			p.results.Remove(id)
		}
	}
	return p.page(rand.Text(), result, 0)
}

// Next returns the encoded reply that a cursor stands for.
func (p *Pages) Next(cursor string) ([]byte, error) {
	id, offset, _ := strings.Cut(cursor, ".")
	result, ok := p.results.Get(id)
	from, err := strconv.Atoi(offset)
	if !ok || err != nil || from < 0 || from > result.Rows {
		return nil, api.Errorf(http.StatusGone, "that page is no longer kept; ask the question again, and fetch each page within %v", pageLife)
	}
	reply, last, err := p.page(id, result, from)
	if last {
		p.results.Remove(id)
	}
	return reply, err
}

func (p *Pages) page(id string, result Result, from int) (reply []byte, last bool, err error) {
	for rows := min(result.Rows-from, cmp.Or(result.perPage, pageRows)); ; rows = max(1, int(0.9*float64(rows)*jetstream.MaxPayload/float64(len(reply)))) {
		next := ""
		result.perPage = rows
		if last = from+rows == result.Rows; !last {
			next = id + "." + strconv.Itoa(from+rows)
		}
		if reply, err = result.Page(from, from+rows, next); err != nil || len(reply) <= jetstream.MaxPayload || rows <= 1 {
			break
		}
	}
	if !last {
		result.kept = time.Now()
		p.results.Add(id, result)
	}
	return reply, last, err
}
