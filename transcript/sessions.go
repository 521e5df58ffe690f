package transcript

import (
	"cmp"
	"sync"
)

// A session that is cleared, or pushed out by newer ones, leaves the table. A request that is still running then
// records into an object that nobody will read.
type session struct {
	mu sync.Mutex
	history
}

// session returns the session of a name, and admits it if it is new.
func (s *Store) session(id string) *session {
	if known, ok := s.sessions.Get(id); ok {
		return known
	}
	fresh := &session{}
	other, _, _ := s.sessions.PeekOrAdd(id, fresh)
	return cmp.Or(other, fresh)
}

func (s *session) past() history {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history
}

// put drops the records from index on, and stores r there if there is one and all fit in maxTokens.
func (s *session) put(index int, r *record, resident digest, maxTokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records, size := map[int]record{}, 0
	for i, earlier := range s.records {
		if i < index {
			records[i], size = earlier, size+earlier.size()
		}
	}
	if r != nil && size+r.size() <= maxTokens {
		records[index] = *r
	}
	s.history = history{records, resident}
}
