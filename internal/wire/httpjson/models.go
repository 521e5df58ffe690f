package httpjson

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Model returns the entry of /v1/models whose ID is chosen or, if that is "",
// the one for the model called name, which servers often list under a path or an alias.
func (s Server) Model(ctx context.Context, name, chosen string) (chat.Value, error) {
	const route = "/v1/models"
	list, err := s.Call(ctx, route, chat.Value{})
	if err != nil {
		return chat.Value{}, err
	}
	var ids []string
	var entries, alike []chat.Value
	for _, entry := range list.Get("data").Items() {
		id := entry.Get("id").Text()
		if id == "" {
			continue
		}
		ids = append(ids, id)
		entries = append(entries, entry)
		if strings.EqualFold(path.Base(id), path.Base(name)) ||
			strings.EqualFold(path.Base(entry.Get("root").Text()), path.Base(name)) {
			alike = append(alike, entry)
		}
	}
	switch exact := slices.Index(ids, cmp.Or(chosen, name)); {
	case len(ids) == 0:
		return chat.Value{}, fmt.Errorf("%s lists no model: %s", route, s.Quote(list.String()))
	case exact >= 0:
		return entries[exact], nil
	case chosen == "" && len(alike) > 0:
		return alike[0], nil
	case chosen == "" && len(ids) == 1:
		return entries[0], nil
	}
	return chat.Value{}, fmt.Errorf("it serves %s but not %s; choose one with --served-model",
		s.Quote(strings.Join(ids, ", ")), cmp.Or(chosen, name))
}
