// Package memo shares work between the cases of a run.
package memo

import (
	"context"
	"errors"
	"sync"
)

// Map computes each key's value once, however many goroutines ask. The zero value is ready.
type Map[K comparable, V any] struct {
	// RetriesTimeouts has a value that took too long computed again for the next caller.
	RetriesTimeouts bool

	mu      sync.Mutex
	entries map[K]func() (V, error)
}

// Get returns the value for a key, and computes it if nobody has yet.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, ok := m.entries[key]
	if !ok {
		if m.entries == nil {
			m.entries = map[K]func() (V, error){}
		}
		entry = sync.OnceValues(compute)
		m.entries[key] = entry
	}
	m.mu.Unlock()
	value, err := entry()
	if errors.Is(err, context.DeadlineExceeded) && m.RetriesTimeouts {
		m.mu.Lock()
		delete(m.entries, key)
		m.mu.Unlock()
	}
	return value, err
}

// Each visits the values that were computed without an error. Nothing may call get meanwhile.
func (m *Map[K, V]) Each(visit func(V)) {
	for _, entry := range m.entries {
		if value, err := entry(); err == nil {
			visit(value)
		}
	}
}

// Clear forgets every value.
func (m *Map[K, V]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = nil
}
