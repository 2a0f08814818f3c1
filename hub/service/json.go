package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

// JSON makes a Handler of a function on typed values.
func JSON[Request, Reply any](handle func(context.Context, Request) (Reply, error)) Handler {
	return func(ctx context.Context, _ string, body []byte) ([]byte, error) {
		request, err := Decode[Request](body)
		if err != nil {
			return nil, err
		}
		reply, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	}
}

// Decode reads a request. An empty body means the defaults. An unknown field is
// refused, since to ignore a misspelt one would answer another question.
func Decode[Request any](body []byte) (request Request, err error) {
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); len(body) == 0 {
		return request, nil
	}
	if query, isParams := bytes.CutPrefix(body, Params("")); isParams {
		if body, err = paramsAsJSON[Request](string(query)); err != nil {
			return request, err
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&request); err == nil && decoder.InputOffset() < int64(len(body)) {
		err = errors.New("more follows the first value")
	}
	if err == nil {
		return request, nil
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		field, _ := strconv.Unquote(quoted)
		return request, api.Errorf(http.StatusBadRequest, "unknown field %s%s", quoted, text.Suggest(field, fieldNames[Request]()))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return request, api.Errorf(http.StatusBadRequest, "%q must be of type %s, not %s", field, wrong.Type.Kind(), wrong.Value)
	}
	return request, api.Errorf(http.StatusBadRequest, `the request is not one JSON object (%v); send one like {"limit":10}, or nothing`, err)
}

// fieldsOf returns the type of each field of a request, by its name in JSON.
func fieldsOf[Request any]() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Request]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			types[name] = field.Type
		}
	}
	return types
}

func fieldNames[Request any]() []string {
	if names := slices.Sorted(maps.Keys(fieldsOf[Request]())); names != nil {
		return names
	}
	return []string{"(none)"}
}
