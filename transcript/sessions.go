package transcript

import (
	"container/list"
	"sync"
)

// sessions is a bounded table of histories.
type sessions struct {
	maxCount, maxTokens int

	mu     sync.Mutex
	byID   map[string]*list.Element
	byUse  list.List // of *session, the latest first
	epochs uint64
}

type session struct {
	id string
	// epoch tells this session from an earlier one of its name, whose requests may still be running.
	epoch uint64
	history
}

// get returns a session's history, and admits the session if it is new.
func (s *sessions) get(id string) (history, uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := s.byID[id]
	if !ok {
		if s.byID == nil {
			s.byID = map[string]*list.Element{}
		}
		s.epochs++
		e = s.byUse.PushFront(&session{id: id, epoch: s.epochs})
		s.byID[id] = e
	}
	s.byUse.MoveToFront(e)
	if s.byUse.Len() > s.maxCount {
		delete(s.byID, s.byUse.Remove(s.byUse.Back()).(*session).id)
	}
	found := e.Value.(*session)
	return found.history, found.epoch
}

// put drops the records from index on, and stores r there if there is one and it fits.
func (s *sessions) put(id string, epoch uint64, index int, r *record, resident digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := s.byID[id]
	if !ok || e.Value.(*session).epoch != epoch {
		return
	}
	current := e.Value.(*session)
	records, size := map[int]record{}, 0
	for i, earlier := range current.records {
		if i < index {
			records[i], size = earlier, size+earlier.size()
		}
	}
	if r != nil && size+r.size() <= s.maxTokens {
		records[index] = *r
	}
	current.history = history{records, resident}
}

func (s *sessions) clear(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.byID[id]; ok {
		s.byUse.Remove(e)
		delete(s.byID, id)
	}
}
