package check

import "sync"

// memo computes each key's value once, however many goroutines ask. The zero value is ready.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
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
	return entry()
}

// each visits the values that were computed without an error. Nothing may call get meanwhile.
func (m *memo[K, V]) each(visit func(V)) {
	for _, entry := range m.entries {
		if value, err := entry(); err == nil {
			visit(value)
		}
	}
}
