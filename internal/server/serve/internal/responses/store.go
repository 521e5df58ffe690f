package responses

import (
	"sync"

	"github.com/tokenzero/tokenzero/chat"
)

// Store keeps the conversations of the latest responses, for previous_response_id.
// The oldest go first once it holds more than MaxCount or MaxBytes.
type Store struct {
	MaxCount, MaxBytes int

	mu    sync.Mutex
	byID  map[string][]byte // as JSON, whose size is what it costs
	order []string
	bytes int
}

// Put keeps a conversation under a new ID. One that alone is beyond the limit is not kept.
func (s *Store) Put(id string, conversation []chat.Message) {
	data := []byte(chat.Request{Messages: conversation}.Value().String())
	if len(data) > s.MaxBytes {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string][]byte{}
	}
	s.byID[id] = data
	s.order = append(s.order, id)
	s.bytes += len(data)
	for len(s.order) > s.MaxCount || s.bytes > s.MaxBytes {
		s.bytes -= len(s.byID[s.order[0]])
		delete(s.byID, s.order[0])
		s.order = s.order[1:]
	}
}

// Get returns the conversation that a response ended.
func (s *Store) Get(id string) ([]chat.Message, bool) {
	s.mu.Lock()
	data := s.byID[id]
	s.mu.Unlock()
	var request chat.Request
	err := request.UnmarshalJSON(data)
	return request.Messages, err == nil
}
