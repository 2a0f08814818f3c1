package edge

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"

	"github.com/dchest/siphash"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
	"github.com/viewtally/viewtally/internal/naming"
)

var (
	sessionPattern = regexp.MustCompile(`(?i);\w*sess(ion)?_?id=[^;/]*`)
	// Wowza repeats a signed query, in base64, in the name of each file of the play.
	wowzaPattern = regexp.MustCompile(`(_w\d+.*?)_tk[\w=+%-]{16,}?(_\d+|_mpd)?$`)
	// namePattern finds the name that stands before the first key of a signature, as in "intro_token=".
	namePattern = regexp.MustCompile(`^([^=]+?)[,;~&!._-]((auth|access|api|session)_)?[A-Za-z0-9]+=`)
	// digestPattern matches MD5, SHA-1 and SHA-256, in hex and in base64.
	digestPattern = regexp.MustCompile(`^([0-9a-fA-F]{32}|[0-9a-fA-F]{40}|[0-9a-fA-F]{64}|` +
		`([\w-]{22}|[\w-]{27}|[\w-]{43})(=|%3[dD]){0,2})$`)
)

// withoutParameters returns a path without the session ids that servlets put
// after a semicolon, and without any parameters after a media file's name.
// Others stay, since one may name the video.
func withoutParameters(path []byte) []byte {
	if bytes.IndexByte(path, ';') < 0 {
		return path
	}
	file := bytes.LastIndexByte(path, '/') + 1
	if name, _, found := bytes.Cut(path[file:], []byte(";")); found && isMedia(name) {
		path = path[:file+len(name)]
	}
	return sessionPattern.ReplaceAll(path, nil)
}

func isMedia(path []byte) bool {
	class, _ := media.Classify(path)
	return class != media.Other
}

func isSegment(path []byte) bool {
	class, _ := media.Classify(path)
	return class == media.Segment
}

// A pathScrubber replaces the secrets in requests' paths with stand-ins. These
// are keyed hashes, because a secret may be all that tells two videos apart.
type pathScrubber struct {
	edge   *Edge
	record *logformat.Record // the current request

	folders [1 << 12]struct {
		memo
		mayBeAccount bool
	}
	// circumstantial is set when a verdict rests on who made the request, or when, and so cannot be remembered.
	circumstantial bool
}

// scrub returns a path without its secrets, in scratch if it had any. Stem is
// the path's length without a media extension. The hint may be zero.
func (p *pathScrubber) scrub(path []byte, stem int, scratch *[]byte) ([]byte, event.FolderHint) {
	file, plain := splitFile(path[:stem])
	// For most files the folder alone, which is remembered, shows whether a known product has secrets there.
	if stem == len(path) || isDigit(path[file]) && !isSegment(path) {
		extension := len(path) - stem
		path = p.withoutProductSecrets(path)
		file, plain = splitFile(path[:len(path)-extension])
	}
	folder := path[:file]
	hash := maphash.Bytes(seed, folder)
	slot := &p.folders[hash%uint64(len(p.folders))]
	if slot.hash != hash {
		p.circumstantial = false
		slot.set(hash, folder, p.scrubFolder(folder))
		slot.mayBeAccount = naming.MayBeAccount(folder)
		if p.circumstantial {
			slot.hash = 0
		}
	}
	if slot.mayBeAccount {
		if hidden := p.withoutProductSecrets(path); !bytes.Equal(hidden, path) {
			return hidden, event.FolderHint{}
		}
	}
	if plain && slot.scrubbed == nil {
		return path, event.FolderHint{Length: file, Hash: hash}
	}
	*scratch = append((*scratch)[:0], slot.result(folder)...)
	if plain {
		*scratch = append(*scratch, path[file:]...)
	} else {
		*scratch = p.appendFile(*scratch, withoutParameters(path[file:]))
	}
	return *scratch, event.FolderHint{}
}

// scrubFolder takes a path up to its last slash.
func (p *pathScrubber) scrubFolder(path []byte) []byte {
	path = p.withoutProductSecrets(path)
	if !mayHoldSecret(path) {
		return path
	}
	folders := bytes.Split(withoutParameters(path), []byte("/"))
	folders = folders[:len(folders)-1]
	scrubbed := make([]byte, 0, len(path))
	for i := 0; i < len(folders); i++ {
		switch {
		case i+1 < len(folders) && p.isSecureLink(folders[i], folders[i+1]):
			scrubbed = append(p.edge.appendStandIn(scrubbed, folders[i]), '/')
			scrubbed = p.edge.appendStandIn(scrubbed, folders[i+1])
			i++
		case p.isSecret(folders[i]):
			n := signatureLength(folders[i:])
			scrubbed = p.appendSigned(scrubbed, bytes.Join(folders[i:i+n], []byte("/")))
			i += n - 1
		case i > 0 && isCredential(folders[i-1], folders[i]), p.spellsClient(folders[i]):
			scrubbed = p.edge.appendStandIn(scrubbed, folders[i])
		default:
			scrubbed = p.appendWithoutEmail(scrubbed, folders[i])
		}
		scrubbed = append(scrubbed, '/')
	}
	return scrubbed
}

func (p *pathScrubber) withoutProductSecrets(path []byte) []byte {
	var scrubbed []byte
	done := 0
	for _, span := range naming.ProductSecrets(path) {
		if secret := path[span[0]:span[1]]; string(secret) != redacted && !media.IsStandIn(view(secret)) {
			scrubbed = p.edge.appendStandIn(append(scrubbed, path[done:span[0]]...), secret)
			done = span[1]
		}
	}
	if scrubbed == nil {
		return path
	}
	return append(scrubbed, path[done:]...)
}

// isSecret reports whether a part of a path, as it was sent, is a signature or has the client's address.
func (p *pathScrubber) isSecret(part []byte) bool {
	if bytes.IndexByte(part, '%') >= 0 {
		part = logformat.AppendDecoded(nil, part, '%')
	}
	// What --redact has dealt with keeps the id that it gave.
	if bytes.Contains(part, []byte(redacted)) {
		part = bytes.ReplaceAll(part, []byte(redacted), nil)
	}
	if media.IsSigned(view(part)) {
		return !media.IsStandIn(view(part))
	}
	if (bytes.Count(part, []byte(".")) < 3 || !hasQuad(part, '.')) && bytes.Count(part, []byte(":")) < 2 {
		return false
	}
	p.circumstantial = true
	client, _ := p.edge.loggedClient(p.record)
	return !client.IsLoopback() && holdsAddress(part, client)
}

// isCredential leaves alone what --redact has dealt with.
func isCredential(before, folder []byte) bool {
	return media.IsCredential(view(before), view(folder)) && !bytes.Contains(folder, []byte(redacted))
}

// spellsClient reports whether a folder has the client's address, with dashes or underscores in it.
func (p *pathScrubber) spellsClient(folder []byte) bool {
	for address := range dashedAddresses(folder) {
		p.circumstantial = true
		if client, _ := p.edge.loggedClient(p.record); address == client && !client.IsLoopback() {
			return true
		}
	}
	return false
}

// signatureLength returns how many folders the signature that opens them takes.
// It is more than one where Akamai's list of allowed paths has bare slashes.
func signatureLength(folders [][]byte) int {
	if !bytes.HasSuffix(folders[0], []byte("acl=")) {
		return 1
	}
	return max(slices.IndexFunc(folders, func(folder []byte) bool { return bytes.Contains(folder, []byte("hmac=")) })+1, 1)
}

// isSecureLink reports whether two folders, in either order, are a digest and the time at which it expires.
// A time that has passed is more likely that of an upload, and the digest then the video's id.
func (p *pathScrubber) isSecureLink(a, b []byte) bool {
	const longestLife = 5 * 365 * 24 * 60 * 60
	if isUnixTime(a) {
		a, b = b, a
	}
	if !isUnixTime(b) || !digestPattern.Match(a) || !bytes.ContainsAny(a, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return false
	}
	p.circumstantial = true
	expiry, _ := strconv.ParseInt(string(b), 10, 64)
	life := expiry - p.record.Time/1000
	return 0 <= life && life <= longestLife
}

func isUnixTime(part []byte) bool {
	return len(part) == 10 && !slices.ContainsFunc(part, func(c byte) bool { return !isDigit(c) })
}

// appendSigned appends a signed folder. One that is a name with a signature as its parameter keeps the name.
func (p *pathScrubber) appendSigned(dst, folder []byte) []byte {
	name, signature, found := bytes.Cut(folder, []byte(";"))
	if found && len(name) > 0 && !bytes.Contains(name, []byte("=")) && !p.isSecret(name) {
		dst = append(p.appendWithoutEmail(dst, name), '/')
		folder = signature
	}
	return p.edge.appendStandIn(dst, folder)
}

// appendFile appends a file's name. A signature that follows a name becomes a
// folder before it, so that the hub has only one place to look for stand-ins.
func (p *pathScrubber) appendFile(dst, file []byte) []byte {
	_, end := media.Classify(file)
	stem, extension := file[:end], file[end:]
	if bytes.Contains(stem, []byte("_tk")) {
		stem = wowzaPattern.ReplaceAll(stem, []byte("$1$2"))
	}
	if !p.isSecret(stem) {
		return append(p.appendWithoutEmail(dst, stem), extension...)
	}
	match := namePattern.FindSubmatch(stem)
	if match == nil || p.isSecret(match[1]) || slices.Contains([]string{"auth", "access", "api", "session"}, string(match[1])) {
		return append(p.edge.appendStandIn(dst, stem), extension...)
	}
	name := match[1]
	dst = append(p.edge.appendStandIn(dst, stem[len(name):]), '/')
	return append(p.appendWithoutEmail(dst, name), extension...)
}

// appendWithoutEmail gives an e-mail address a stand-in of its own kind, which
// stays in a video's id: two people's files of one name are two videos.
func (p *pathScrubber) appendWithoutEmail(dst, part []byte) []byte {
	if bytes.IndexByte(part, '@') < 0 && !bytes.Contains(part, []byte("%40")) {
		return append(dst, part...)
	}
	return append(dst, emailPattern.ReplaceAllFunc(part, func(email []byte) []byte {
		return fmt.Appendf(nil, "email-%016x", p.edge.hashSecret(email))
	})...)
}

// hashSecret gives a secret the same hash whether or not it was percent-encoded.
func (e *Edge) hashSecret(secret []byte) uint64 {
	hashed := append(make([]byte, 0, 256), secretDomain...)
	return siphash.Hash(e.secretKey[0], e.secretKey[1], logformat.AppendDecoded(hashed, secret, '%'))
}

func (e *Edge) appendStandIn(dst, secret []byte) []byte {
	return media.AppendStandIn(dst, e.hashSecret(secret))
}
