package grammar

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Outline returns the format for a reader: a line per node, indented by depth, without default fields.
func (f Format) Outline() string {
	var out strings.Builder
	f.outline(&out, "")
	return out.String()
}

func (f Format) outline(out *strings.Builder, indent string) {
	out.WriteString(indent + f.Type())
	for _, m := range f.v.Members() {
		if !isDefault(m) {
			out.WriteString(outlineField(m))
		}
	}
	out.WriteByte('\n')
	for _, child := range f.Children() {
		child.outline(out, indent+"  ")
	}
}

func outlineField(m chat.Member) string {
	switch m.Key {
	case "type", "content", "elements", "tags":
		return ""
	case "value", "pattern", "json_schema", "grammar", "token":
		return " " + m.Value.String()
	case "rules":
		return " triggers=" + chat.ArrayOf(m.Value.Items(), ruleTrigger).String()
	}
	if m.Value.True() {
		return " " + m.Key
	}
	return " " + m.Key + "=" + m.Value.String()
}

func ruleTrigger(pair chat.Value) chat.Value {
	if len(pair.Items()) == 0 {
		return pair
	}
	return pair.Items()[0]
}
