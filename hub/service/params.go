package service

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
)

// Params returns the request body that stands for a URL's query. Decode reads
// it, since only there is the type of each field known.
func Params(query string) []byte { return []byte("?" + query) }

// paramsAsJSON turns a URL's query into the JSON of a request.
func paramsAsJSON[Request any](query string) ([]byte, error) {
	params, err := url.ParseQuery(query)
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v; percent-encode each value", err)
	}
	types, object := fieldsOf[Request](), map[string]json.RawMessage{}
	for name, values := range params {
		field, known := types[name]
		if known && len(values) > 1 && field.Kind() != reflect.Slice {
			return nil, api.Errorf(http.StatusBadRequest, "%q is given %d times; give it once", name, len(values))
		}
		if object[name], err = json.Marshal(values[0]); known && err == nil {
			object[name], err = valueOf(field, values)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(object)
}

// valueOf leaves a value that does not suit its field a string, for Decode to refuse.
func valueOf(field reflect.Type, values []string) ([]byte, error) {
	if field.Kind() == reflect.Pointer {
		field = field.Elem()
	}
	switch kind := field.Kind(); {
	case field == reflect.TypeFor[api.List]():
		return json.Marshal(strings.Join(values, ","))
	case kind == reflect.Slice:
		return json.Marshal(values)
	case kind == reflect.Bool:
		if yes, err := strconv.ParseBool(values[0]); err == nil || values[0] == "" {
			return json.Marshal(yes || values[0] == "")
		}
	case kind != reflect.String:
		if n, err := strconv.ParseInt(values[0], 10, 64); err == nil {
			return json.Marshal(n)
		}
	}
	return json.Marshal(values[0])
}
