package grammar

import (
	"iter"

	"github.com/tokenzero/tokenzero/chat"
)

// Children returns the nodes directly inside f, in order.
func (f Format) Children() []Format {
	var children []Format
	f.mapChildren(func(child Format) Format {
		children = append(children, child)
		return child
	})
	return children
}

// All yields f and every node inside it, parents first.
func (f Format) All() iter.Seq[Format] {
	return func(yield func(Format) bool) { f.walk(yield) }
}

func (f Format) walk(yield func(Format) bool) bool {
	if !yield(f) {
		return false
	}
	for _, child := range f.Children() {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Rewrite returns f with every node replaced by rewrite's result, children first.
func (f Format) Rewrite(rewrite func(Format) Format) Format {
	return rewrite(f.mapChildren(func(child Format) Format { return child.Rewrite(rewrite) }))
}

func (f Format) mapChildren(convert func(Format) Format) Format {
	child := func(v chat.Value) chat.Value {
		if v.Kind() != chat.KindObject { // a rule's trigger, or a mistake that XGrammar will name
			return v
		}
		return convert(Format{v}).v
	}
	rule := func(pair chat.Value) chat.Value { return chat.ArrayOf(pair.Items(), child) }
	for _, m := range f.v.Members() {
		switch m.Key {
		case "content":
			f = f.With(m.Key, child(m.Value))
		case "elements", "tags":
			f = f.With(m.Key, chat.ArrayOf(m.Value.Items(), child))
		case "rules":
			f = f.With(m.Key, chat.ArrayOf(m.Value.Items(), rule))
		}
	}
	return f
}
