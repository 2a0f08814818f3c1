package api

import (
	"encoding/json"
	"strings"
)

// A List is a list of names. In JSON it may also be one string with commas, as
// on the command line.
type List []string

// UnmarshalJSON implements json.Unmarshaler.
func (l *List) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(l))
	}
	*l = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' })
	return nil
}

// Conditions is a list of "DIMENSION=VALUE". In JSON it may also be one such
// string, or an object of values by dimension.
type Conditions []string

// UnmarshalJSON implements json.Unmarshaler.
func (c *Conditions) UnmarshalJSON(data []byte) error {
	var values map[string]string
	if json.Unmarshal(data, &values) == nil {
		for dimension, value := range values {
			*c = append(*c, dimension+"="+value)
		}
		return nil
	}
	var one string
	if json.Unmarshal(data, &one) == nil {
		*c = Conditions{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(c))
}
