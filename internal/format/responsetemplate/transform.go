package responsetemplate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

var placeholder = regexp.MustCompile(`\{([` + wordClass + `]+(?:\.[` + wordClass + `]+)*)\}`)

// transform gives a parsed body its final shape.
type transform struct {
	shape chat.Value // absent leaves the body as it is
	each  bool
}

func loadTransform(k keys, f *field) transform {
	t := transform{each: k.flag("transform_each", false)}
	t.shape = k.object.Get("transform")
	if !t.shape.Given() {
		if t.each {
			k.failf("transform_each", "needs a transform")
		}
		if names := append(f.open.names(), f.close.names()...); len(names) > 0 {
			k.failf("", "the named group %q needs a transform that uses it", names[0])
		}
		return transform{}
	}
	scope := append(f.open.names(), "content")
	mapStrings(t.shape, func(text string) chat.Value {
		switch m := placeholder.FindStringSubmatch(text); {
		case m == nil:
		case m[0] != text:
			k.failf("transform", "%q mixes a placeholder with other text", text)
		case !t.each && !slices.Contains(scope, strings.Split(m[1], ".")[0]):
			k.failf("transform", "%s is not defined; the scope has %s", text, strings.Join(scope, ", "))
		}
		return chat.Null()
	})
	return t
}

// apply returns an absent value if the body is absent or does not fit.
func (t transform) apply(body chat.Value, groups map[string]string) chat.Value {
	if t.shape.IsZero() || body.IsZero() {
		return body
	}
	if !t.each {
		return t.fill(chat.Object(chat.Member{Key: "content", Value: body}), groups)
	}
	if body.Kind() != chat.KindArray {
		return chat.Value{}
	}
	list := chat.ArrayOf(body.Items(), func(item chat.Value) chat.Value { return t.fill(item, groups) })
	if slices.ContainsFunc(list.Items(), chat.Value.IsZero) {
		return chat.Value{}
	}
	return list
}

// fill looks each placeholder up in scope, and then among the opener's groups.
func (t transform) fill(scope chat.Value, groups map[string]string) chat.Value {
	complete := scope.Kind() == chat.KindObject
	filled := mapStrings(t.shape, func(text string) chat.Value {
		m := placeholder.FindStringSubmatch(text)
		if m == nil {
			return chat.String(text)
		}
		v := scope
		for key := range strings.SplitSeq(m[1], ".") {
			v = v.Get(key)
		}
		if group, ok := groups[m[1]]; ok && v.IsZero() {
			v = chat.String(group)
		}
		complete = complete && !v.IsZero()
		return v
	})
	if !complete {
		return chat.Value{}
	}
	return filled
}

// mapStrings returns v with each string, other than keys, replaced.
func mapStrings(v chat.Value, replace func(string) chat.Value) chat.Value {
	if v.Kind() == chat.KindString {
		return replace(v.Text())
	}
	return v.Map(func(_ string, part chat.Value) chat.Value { return mapStrings(part, replace) })
}
