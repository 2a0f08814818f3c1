package logformat

import "strings"

// words is the set of ideas in a name: res_bytes_body, EdgeResponseBodyBytes and
// http.response.body.bytes all have those of a response, a body and a size.
type words uint64

const (
	requestWord words = 1 << iota
	responseWord
	clientWord
	addressWord
	forwardedWord
	realWord
	userWord
	nameWord
	agentWord
	referrerWord
	hostWord
	methodWord
	urlWord
	pathWord
	queryWord
	statusWord
	codeWord
	sizeWord
	bodyWord
	contentWord
	totalWord
	typeWord
	headerWord
	timeWord
	startWord
	endWord
	durationWord
	secondWord
	milliWord
	microWord
	nanoWord
	wrapperWord // of an object such as "data", which says nothing of its keys

	unitWords = secondWord | milliWord | microWord | nanoWord
)

// vocabulary holds the ideas by their spellings. A name with any other word,
// such as upstream_status or cache_size, is about something else.
var vocabulary = func() map[string]words {
	bySpelling := map[string]words{}
	for idea, spellings := range map[words]string{
		0:             "http x cf @ for original full string str utc iso iso8601",
		requestWord:   "request req cs",
		responseWord:  "response res resp rsp reply sc sent send out written served delivered tx edge downstream",
		clientWord:    "client cli c remote source src peer visitor",
		addressWord:   "address addr ip",
		forwardedWord: "forwarded xff",
		realWord:      "real true connecting",
		userWord:      "user authuser",
		nameWord:      "name id",
		agentWord:     "agent ua",
		referrerWord:  "referrer referer ref",
		hostWord:      "host vhost authority domain",
		methodWord:    "method verb",
		urlWord:       "url uri",
		pathWord:      "path stem",
		queryWord:     "query args qs",
		statusWord:    "status",
		codeWord:      "code",
		sizeWord:      "size bytes byte length len",
		bodyWord:      "body payload",
		contentWord:   "content mime",
		totalWord:     "total transfer transferred",
		typeWord:      "type",
		headerWord:    "header headers",
		timeWord:      "time timestamp ts datetime localtime logtime eventtime at",
		startWord:     "start started begin",
		endWord:       "end ended",
		durationWord:  "duration elapsed latency taken transfertime",
		secondWord:    "sec secs seconds",
		milliWord:     "ms msec millis milliseconds",
		microWord:     "us usec micros microseconds",
		nanoWord:      "ns nsec nanos nanoseconds",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			bySpelling[spelling] = idea
		}
	}
	return bySpelling
}()

// phrases says, best first, which words a name for each role needs, and which others it may have.
var phrases = []struct {
	role       role
	needs, may words
}{
	{clientRole, clientWord | addressWord, requestWord},
	{clientRole, addressWord, requestWord | userWord},
	{forwardedRole, forwardedWord, requestWord | headerWord | addressWord},
	{forwardedRole, realWord | addressWord, requestWord | headerWord | clientWord},
	{hostRole, requestWord | hostWord, clientWord | headerWord | nameWord},
	{hostRole, hostWord, urlWord | headerWord},
	{methodRole, methodWord, requestWord | clientWord},
	{requestRole, requestWord, 0},
	{targetRole, urlWord, requestWord | clientWord},
	{targetRole, pathWord, requestWord | clientWord | urlWord},
	{queryRole, queryWord, requestWord | clientWord | urlWord},
	{statusRole, responseWord | statusWord, codeWord},
	{statusRole, statusWord, codeWord | requestWord | clientWord},
	{statusRole, codeWord, responseWord},
	{bytesRole, responseWord | bodyWord | sizeWord, 0},
	{bytesRole, responseWord | sizeWord, totalWord},
	{bytesRole, sizeWord, bodyWord | totalWord},
	{bytesRole, responseWord | contentWord | sizeWord, headerWord},
	{referrerRole, referrerWord, requestWord | clientWord | headerWord | urlWord},
	{agentRole, agentWord, requestWord | clientWord | headerWord | userWord},
	{userRole, userWord, requestWord | clientWord | nameWord},
	{typeRole, responseWord | contentWord | typeWord, headerWord},
	{startRole, startWord | timeWord, requestWord | responseWord | unitWords},
	{endRole, endWord | timeWord, requestWord | responseWord | unitWords},
	{timeRole, timeWord, unitWords},
	{durationRole, durationWord, timeWord | requestWord | totalWord | unitWords},
	{durationRole, requestWord | timeWord, totalWord | unitWords},
	// Without a unit, a response time is as often in milliseconds as in seconds.
	{durationRole, responseWord | timeWord | milliWord, 0},
}

// splitWords finds known words that spell a folded name, and prefers long ones.
func splitWords(folded string) (found words, ok bool) {
	// spelt[i] holds the words of folded[i:], if they are all known.
	type suffix struct {
		words words
		known bool
	}
	spelt := make([]suffix, len(folded)+1)
	spelt[len(folded)].known = true
	for start := len(folded) - 1; start >= 0; start-- {
		for end := len(folded); end > start && !spelt[start].known; end-- {
			if !spelt[end].known {
				continue
			}
			if idea, known := vocabulary[folded[start:end]]; known {
				spelt[start] = suffix{idea | spelt[end].words, true}
			}
		}
	}
	return spelt[0].words, spelt[0].known
}

func (w words) meaning() meaning {
	for i, phrase := range phrases {
		if w&phrase.needs == phrase.needs && w&^(phrase.needs|phrase.may) == 0 {
			return meaning{role: phrase.role, rank: uint8(lowestListedRank - 1 - i), unit: w.unit()}
		}
	}
	return meaning{}
}

func (w words) unit() unit {
	switch w & unitWords {
	case secondWord:
		return seconds
	case milliWord:
		return milliseconds
	case microWord:
		return microseconds
	case nanoWord:
		return nanoseconds
	}
	return unknownUnit
}
