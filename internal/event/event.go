// Package event defines the facts that viewtally stores, and their encoding.
//
// An event never changes once an agent has made it. Its identity is its agent,
// source and position. Events travel and rest in batches of tagged columns; a
// batch has a version and a checksum, and keeps the columns that this version
// does not know. docs/formats.md gives the bytes.
package event

import (
	"encoding/hex"
	"fmt"
)

// An Event is one fact as the edge saw it. Its byte slices may point into a
// line buffer: a Builder copies what it keeps.
type Event struct {
	Source   Source
	Position uint64 // the line number, from 1, or the input's counter
	Time     int64  // Unix milliseconds
	Kind     Kind
	Viewer   uint64 // a keyed hash of the address and user agent, or of an application's id

	// Log is a hash of the log's path, the same for all of a source. The hub
	// looks for an event among those of other sources only if it has one.
	Log uint32

	// User is the signed-in user, hashed like an application's id, or zero.
	// UserIsViewer says that the operator chose this field to identify viewers.
	User         uint64
	UserIsViewer bool

	Method   Method
	Status   uint16
	Bytes    int64 // UnknownBytes where the log does not say
	Duration Duration

	Host      []byte // lower case, without a port
	Path      []byte // as sent, without its query; a Message's video id
	Params    []byte // the query parameters that the operator keeps, as sent: "id=42&v=2"
	UserAgent []byte
	Referrer  []byte // the host alone
	Country   []byte // ISO 3166-1 alpha-2
	CMCD      []byte // as cmcd.Keep writes it

	// These spare a Builder some work if the event's maker has done it already,
	// with hashes under a secret seed. Otherwise they are zero. They are not stored.
	UserAgentHash uint64
	Folder        FolderHint

	// A Reading has these, and of the rest only its identity and Time.
	Device, Metric []byte
	Value          float64
}

// A FolderHint describes an event's Path through its last slash.
type FolderHint struct {
	Length int
	Hash   uint64
}

// UnknownBytes is the size of a response whose log line gives none.
const UnknownBytes = -1

// MaxText is the longest value that any text field of an event may have.
const MaxText = 4096

// MaxTime is the last instant that an event may carry: the end of 2999.
const MaxTime = 32503680000000 - 1

// Kind says what sort of fact an event is. The values are stored.
type Kind uint8

const (
	// Request is a logged request whose path marks it as media or a manifest.
	Request Kind = iota
	// KeptRequest is a logged request that is media although its path does not say so:
	// by its content type, by how it was fetched, or on the operator's word.
	KeptRequest
	// Message is an application's word that a video was viewed.
	Message
	// Beacon is a page's word that it played the media at a path.
	Beacon
	// Reading is a number that a device measured.
	Reading
	// KeptManifest is a logged request that only its content type marks as a manifest.
	KeptManifest
)

// Logged reports whether events of this kind come from a log's lines.
func (k Kind) Logged() bool { return k == Request || k == KeptRequest || k == KeptManifest }

// Method is an HTTP method. The values are stored.
type Method uint8

// The methods that are told apart.
const (
	Get Method = iota
	Head
	Post
	OtherMethod
)

// ParseMethod returns the Method that name stands for.
func ParseMethod(name []byte) Method {
	switch string(name) {
	case "GET":
		return Get
	case "HEAD":
		return Head
	case "POST":
		return Post
	}
	return OtherMethod
}

func (m Method) String() string {
	return [...]string{"GET", "HEAD", "POST", "OTHER"}[min(m, OtherMethod)]
}

// A Source names one log, or one run of an input that has no file. For a log,
// the first half is a keyed hash of its opening content and the second of that
// content and its path, so a copy kept under another name can be recognised.
type Source [16]byte

// SameContent reports whether two logs open with the same lines.
func (s Source) SameContent(other Source) bool { return [8]byte(s[:8]) == [8]byte(other[:8]) }

func (s Source) String() string { return hex.EncodeToString(s[:]) }

// MarshalText implements encoding.TextMarshaler.
func (s Source) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Source) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return fmt.Errorf("source has %d hex digits, want %d", len(text), hex.EncodedLen(len(s)))
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// An Extent stands for the Count events of one source that lie between two
// positions, both included.
type Extent struct {
	Source Source `json:"source"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
	Count  uint64 `json:"count"`
}
