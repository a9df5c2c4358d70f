package master

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// decode reads a call by Mesos's rules and returns its objection, if any.
// encoding/json alone would pass what a real master refuses: keys in the wrong
// case, and absent required fields.
func decode(body []byte, into any) (problem string) {
	var tree any
	reader := json.NewDecoder(bytes.NewReader(body))
	reader.UseNumber()
	if reader.Decode(&tree) != nil || len(bytes.TrimSpace(body[reader.InputOffset():])) > 0 {
		return "Failed to parse body into JSON: syntax error at line 1 near: "
	}
	var c converter
	if object, ok := tree.(map[string]any); ok {
		c.object(object, reflect.ValueOf(into).Elem(), "")
	} else {
		c.problem = "Expecting a JSON object"
	}
	if c.problem == "" && len(c.missing) > 0 {
		c.problem = "Missing required fields: " + strings.Join(c.missing, ", ")
	}
	if c.problem != "" {
		return "Failed to convert JSON into Call protobuf: " + c.problem
	}
	return ""
}

type converter struct {
	problem string
	missing []string
}

func (c *converter) object(members map[string]any, into reflect.Value, path string) {
	for i := range into.NumField() {
		tag := into.Type().Field(i).Tag
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		if member := members[name]; member != nil {
			c.value(member, into.Field(i), name, path+name)
		} else if tag.Get("mesos") == "required" {
			c.missing = append(c.missing, path+name)
		}
	}
}

func (c *converter) value(from any, into reflect.Value, name, path string) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	var kind string
	var fits bool
	switch from := from.(type) {
	case map[string]any:
		if kind, fits = "object", into.Kind() == reflect.Struct; fits {
			c.object(from, into, path+".")
		}
	case []any:
		if kind, fits = "array", into.Kind() == reflect.Slice; fits {
			into.Set(reflect.MakeSlice(into.Type(), len(from), len(from)))
			for i, element := range from {
				c.value(element, into.Index(i), name, fmt.Sprintf("%s[%d]", path, i))
			}
		}
	case bool:
		if kind, fits = "boolean", into.Kind() == reflect.Bool; fits {
			into.SetBool(from)
		}
	case json.Number:
		kind, fits = "number", setNumber(into, string(from))
	case string:
		kind, fits = "string", setText(into, from)
	default:
		kind = "null"
	}
	if !fits && c.problem == "" {
		c.problem = fmt.Sprintf("Not expecting a JSON %s for field '%s'", kind, name)
	}
}

func setNumber(into reflect.Value, text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && into.CanFloat():
		into.SetFloat(number)
	case err == nil && into.CanInt():
		into.SetInt(int64(number))
	default:
		return false
	}
	return true
}

func setText(into reflect.Value, text string) bool {
	switch {
	case into.Kind() == reflect.String:
		into.SetString(text)
		return true
	case into.Type() == reflect.TypeFor[[]byte]():
		raw, err := base64.StdEncoding.DecodeString(text)
		into.SetBytes(raw)
		return err == nil
	}
	return setNumber(into, text)
}
