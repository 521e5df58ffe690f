package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

// Encode returns the text of a family file.
func (s Spec) Encode() []byte {
	data, _ := json.Marshal(s) // a Spec holds nothing that JSON lacks
	return prettyjson.Format(chat.MustParse(string(data)), nil)
}

// Decode reads a family file in which nothing is left to inherit. An error names the field.
func Decode(data []byte) (*Spec, error) {
	file, err := chat.Parse(data)
	if err != nil {
		return nil, err
	}
	return FromValue(file)
}

// FromValue is [Decode] for JSON that is already parsed.
func FromValue(file chat.Value) (*Spec, error) {
	if file.Kind() != chat.KindObject {
		return nil, fmt.Errorf("a family file is a JSON object, got %s", file.Kind())
	}
	switch version, _ := file.Get("format_version").Int(); {
	case version > Version:
		const message = "format_version: this release reads %d, and the file has %d; upgrade tokenzero"
		return nil, fmt.Errorf(message, Version, version)
	case version < 1:
		return nil, errors.New(`format_version: a family file needs "format_version": 1`)
	}
	file = withoutRetired(file)
	if err := checkFields(file, reflect.TypeFor[Spec](), ""); err != nil {
		return nil, err
	}
	var spec Spec
	if err := json.Unmarshal([]byte(file.String()), &spec); err != nil {
		return nil, err
	}
	return &spec, spec.validate()
}

// withoutRetired drops the fields that stored files of version 1 may have, and that never had an effect.
func withoutRetired(file chat.Value) chat.Value {
	retired := map[string][]string{"match": {"template_holds"}, "limits": {"needs_reasoning", "trims_text"}}
	for key, fields := range retired {
		if group := file.Get(key); group.Kind() == chat.KindObject {
			file = file.With(key, group.Without(fields...))
		}
	}
	return file
}

var jsonKinds = map[reflect.Kind]chat.Kind{
	reflect.Struct: chat.KindObject, reflect.Slice: chat.KindArray,
	reflect.String: chat.KindString, reflect.Bool: chat.KindBool, reflect.Int: chat.KindNumber,
}

// checkFields finds unknown fields and wrong types. Package json would not say where an unknown field stands.
func checkFields(v chat.Value, t reflect.Type, path string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if want := jsonKinds[t.Kind()]; v.Given() && v.Kind() != want {
		return fmt.Errorf("%s: want %s, got %s", path, want, v.Kind())
	} else if t == reflect.TypeFor[chat.Value]() {
		return nil
	}
	for i, item := range v.Items() {
		if err := checkFields(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return err
		}
	}
	if v.Kind() != chat.KindObject {
		return nil
	}
	var names []string
	var types []reflect.Type
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
			types = append(types, field.Type)
		}
	}
	for _, m := range v.Members() {
		at, i := strings.TrimPrefix(path+"."+m.Key, "."), slices.Index(names, m.Key)
		if i < 0 {
			return fmt.Errorf("%s: no such field; the fields here are %s", at, strings.Join(names, ", "))
		}
		if err := checkFields(m.Value, types[i], at); err != nil {
			return err
		}
	}
	return nil
}

// Patch applies a JSON merge patch (RFC 7386): objects merge, null removes, and anything else replaces.
func Patch(base, patch chat.Value) chat.Value {
	if patch.Kind() != chat.KindObject {
		return patch
	}
	merged := chat.Object(base.Members()...)
	for _, m := range patch.Members() {
		if m.Value.Given() {
			merged = merged.With(m.Key, Patch(merged.Get(m.Key), m.Value))
		} else {
			merged = merged.Without(m.Key)
		}
	}
	return merged
}
