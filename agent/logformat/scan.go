package logformat

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// cutByte returns what lies before and after the first c, or all of s and nil.
func cutByte(s []byte, c byte) (before, after []byte) {
	if i := bytes.IndexByte(s, c); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, nil
}

// given returns a value, or nothing for the "-" that stands for none.
func given(value []byte) []byte {
	if len(value) == 1 && value[0] == '-' {
		return nil
	}
	return value
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isUpper(c byte) bool  { return c-'A' <= 'Z'-'A' }
func isLetter(c byte) bool { return isUpper(c &^ 0x20) }

// methodLength counts the capitals that s opens with.
func methodLength(s []byte) (length int) {
	for length < len(s) && isUpper(s[length]) {
		length++
	}
	return length
}

// isEscaped reports whether a backslash takes away the meaning of the byte at i.
func isEscaped(s []byte, i int) bool { return (i-len(bytes.TrimRight(s[:i], `\`)))%2 == 1 }

// leadingNumber reads the digits that s opens with, 18 at most.
func leadingNumber(s []byte) (n int64, digits int) {
	if len(s) >= 8 {
		// Sizes vary in length, so a loop's last branch is a guess. This has none:
		// find the first byte that is no digit, then add up pairs, fours and eights.
		word := binary.LittleEndian.Uint64(s) ^ 0x3030303030303030
		if others := (word + 0x7676767676767676 | word) & 0x8080808080808080; others != 0 {
			digits = bits.TrailingZeros64(others) / 8
			word <<= 64 - 8*digits
			word = (word*10 + word>>8) & 0x00FF00FF00FF00FF
			word = (word*100 + word>>16) & 0x0000FFFF0000FFFF
			return int64((word*10000 + word>>32) & 0xFFFFFFFF), digits
		}
	}
	for digits < len(s) && digits < 18 && isDigit(s[digits]) {
		n = n*10 + int64(s[digits]-'0')
		digits++
	}
	return n, digits
}

// wholeNumber reads a value that is all digits.
func wholeNumber(s []byte) (n int64, ok bool) {
	n, digits := leadingNumber(s)
	return n, digits > 0 && digits == len(s)
}

// setRequest reads a request line, such as "GET /a b.mp4 HTTP/1.1".
func (r *Record) setRequest(request []byte) error {
	space := methodLength(request)
	if space == 0 || space+1 >= len(request) || request[space] != ' ' {
		return ErrJunk
	}
	r.Method, r.Target = request[:space], request[space+1:]
	for _, length := range [...]int{len(" HTTP/1.1"), len(" HTTP/2")} {
		if at := len(r.Target) - length; at >= 0 && string(r.Target[at:at+len(" HTTP/")]) == " HTTP/" {
			r.Target = r.Target[:at]
			break
		}
	}
	return nil
}

// quoted returns the unescaped text up to the closing quote, and what follows
// that quote: nil if there is none. Callers that know s to be free of
// backslashes say so, which saves looking for one.
func (p *Parser) quoted(s []byte, plain bool) (value, rest []byte) {
	value, rest = cutByte(s, '"')
	if plain || bytes.IndexByte(value, '\\') < 0 {
		return value, rest
	}
	start := len(p.scratch)
	p.scratch, rest = appendUnescaped(p.scratch, s, true)
	return p.scratch[start:], rest
}

// appendUnescaped undoes the escapes of nginx, Apache, Varnish and JSON alike,
// which is safe because each of them escapes the backslash. With toQuote it
// stops at a bare quote, and returns what follows.
func appendUnescaped(dst, s []byte, toQuote bool) (out, rest []byte) {
	quote := -1 // the first quote in s, once it is known
	for {
		if quote < 0 {
			if quote = bytes.IndexByte(s, '"'); quote < 0 || !toQuote {
				quote = len(s)
			}
		}
		slash := bytes.IndexByte(s[:quote], '\\')
		switch {
		case slash < 0 && quote == len(s):
			return append(dst, s...), nil
		case slash < 0:
			return append(dst, s[:quote]...), s[quote+1:]
		}
		var length int
		dst, length = appendEscape(append(dst, s[:slash]...), s[slash:])
		s, quote = s[slash+length:], quote-slash-length
	}
}

// appendEscape decodes the escape that s opens with, and returns its length.
func appendEscape(dst, s []byte) (out []byte, length int) {
	if len(s) < 2 {
		return append(dst, '\\'), 1
	}
	switch c := s[1]; c {
	case '"', '\\', '/':
		return append(dst, c), 2
	case 'b', 'f', 'n', 'r', 't', 'v':
		return append(dst, "\b\f\n\r\t\v"[bytes.IndexByte([]byte("bfnrtv"), c)]), 2
	case 'x':
		if b, ok := hexByte(s[2:]); ok {
			return append(dst, b), 4
		}
	case 'u':
		if first, ok := codeUnit(s); ok {
			second, _ := codeUnit(s[6:])
			if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
				return utf8.AppendRune(dst, pair), 12
			}
			return utf8.AppendRune(dst, first), 6
		}
	}
	return append(dst, '\\'), 1
}

// codeUnit reads the \uXXXX that s opens with.
func codeUnit(s []byte) (rune, bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	high, ok1 := hexByte(s[2:])
	low, ok2 := hexByte(s[4:])
	return rune(high)<<8 | rune(low), ok1 && ok2
}

// hexDigits holds each hex digit's value, and -1 for any other byte.
var hexDigits = func() (values [256]int16) {
	for c := range values {
		values[c] = int16(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(c))))
	}
	return values
}()

func hexByte(s []byte) (byte, bool) {
	if len(s) < 2 {
		return 0, false
	}
	value := hexDigits[s[0]]<<4 | hexDigits[s[1]]
	return byte(value), value >= 0
}

// AppendDecoded appends s with each mark and two hex digits, such as %20,
// turned into that byte. Any other mark stays as it is.
func AppendDecoded(dst, s []byte, mark byte) []byte {
	dst = slices.Grow(dst, len(s))
	out, n := dst[len(dst):][:len(s)], 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == mark {
			if b, ok := hexByte(s[i+1:]); ok {
				c = b
				i += 2
			}
		}
		out[n] = c
		n++
	}
	return dst[:len(dst)+n]
}

func (p *Parser) unescaped(s []byte) []byte {
	if bytes.IndexByte(s, '\\') < 0 {
		return s
	}
	start := len(p.scratch)
	p.scratch, _ = appendUnescaped(p.scratch, s, false)
	return p.scratch[start:]
}

func (p *Parser) joined(parts ...[]byte) []byte {
	start := len(p.scratch)
	for _, part := range parts {
		p.scratch = append(p.scratch, part...)
	}
	return p.scratch[start:]
}

func (p *Parser) decoded(s []byte, mark byte) []byte {
	if bytes.IndexByte(s, mark) < 0 {
		return s
	}
	start := len(p.scratch)
	p.scratch = AppendDecoded(p.scratch, s, mark)
	return p.scratch[start:]
}

func (p *Parser) replaced(s []byte, old byte, with string) []byte {
	start := len(p.scratch)
	for {
		before, after := cutByte(s, old)
		p.scratch = append(p.scratch, before...)
		if len(before) == len(s) {
			return p.scratch[start:]
		}
		p.scratch, s = append(p.scratch, with...), after
	}
}
