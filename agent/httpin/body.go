package httpin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBody = 1 << 20
	// maxBeaconBody is all that a browser's sendBeacon allows. Anyone may send one, on every connection at once.
	maxBeaconBody = 64 << 10
)

// readRecords decodes a body that is one JSON object, an array of them, or one
// after another, and converts each. Its error is a refusal.
func readRecords[Raw, Record any](w http.ResponseWriter, r *http.Request, limit int64, convert func(*Raw) (Record, error)) ([]Record, error) {
	body, err := readBody(w, r, limit)
	if err != nil {
		return nil, err
	}
	var records []Record
	decoder := json.NewDecoder(bytes.NewReader(body))
	inArray := bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))
	if inArray {
		_, err = decoder.Token()
	}
	for err == nil && decoder.More() {
		var raw Raw
		var record Record
		if err = decoder.Decode(&raw); err == nil {
			record, err = convert(&raw)
		}
		if err == nil {
			records = append(records, record)
		}
	}
	if err == nil {
		err = checkEnd(decoder, inArray)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "record %d: %s; nothing was stored", len(records)+1, explain(err))
	}
	return records, nil
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	var body []byte
	var err error
	if r.ContentLength <= limit {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || r.ContentLength > limit {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %s; send it in parts", strings.Replace(humanize.IBytes(uint64(limit)), ".0", "", 1))
	}
	if err == nil {
		body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	}
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole; send it again")
	case !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0:
		return nil, refuse(http.StatusBadRequest, "the body is not UTF-8; save it as UTF-8, and send it uncompressed")
	case len(bytes.TrimSpace(body)) == 0:
		return nil, refuse(http.StatusBadRequest, "the body is empty; send a JSON object, an array of them, or one a line")
	}
	return body, nil
}

func checkEnd(decoder *json.Decoder, inArray bool) error {
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the last record")
	}
	return nil
}

func explain(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("it is a JSON %s, not an object", wrong.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "it is not JSON: " + err.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the body ends too soon"
	}
	return err.Error()
}

// A scalar is a field that people write as a string or as a number.
type scalar struct {
	text  []byte // empty if the field is absent or null
	wrong bool   // it is something else
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *scalar) UnmarshalJSON(data []byte) error {
	*s = scalar{}
	switch data[0] {
	case '"':
		var text string
		err := json.Unmarshal(data, &text)
		s.text = []byte(text)
		return err
	case '{', '[', 't', 'f':
		s.wrong = true
	case 'n':
	default:
		s.text = bytes.Clone(data)
	}
	return nil
}

func (s scalar) check(field string, required bool, limit int) error {
	switch {
	case s.wrong:
		return fmt.Errorf("%q must be a string or a number", field)
	case required && len(bytes.TrimSpace(s.text)) == 0:
		return fmt.Errorf("%q is missing or empty", field)
	case len(s.text) > limit:
		return fmt.Errorf("%q has %d bytes, and may have %d", field, len(s.text), limit)
	}
	return nil
}
