package memo

import "sync"

// recentBytes bounds the keys that a [Recent] holds. Its values are taken to be of a like size.
const recentBytes = 3 << 20

// Recent is a [Map] for keys without end: once they take too much memory, it starts afresh. The zero value is ready.
type Recent[V any] struct {
	mu     sync.RWMutex
	values map[string]V
	size   int
}

// Get returns the value for a key, and computes it if it is not held.
func (r *Recent[V]) Get(key string, compute func() V) V {
	r.mu.RLock()
	value, held := r.values[key]
	r.mu.RUnlock()
	if held {
		return value
	}
	value = compute()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.size += len(key)
	if r.values == nil || r.size > recentBytes {
		r.values, r.size = map[string]V{}, len(key)
	}
	r.values[key] = value
	return value
}
