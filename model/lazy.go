package model

import (
	"errors"
	"sync"
)

var errClosed = errors.New("the model is closed")

// lazy owns a native object that is made on first use.
type lazy[T interface{ Close() }] struct {
	open func() (T, error)

	mu    sync.Mutex
	made  bool
	value T
	err   error
}

func (l *lazy[T]) get() (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made && l.err == nil {
		l.value, l.err = l.open()
		l.made = l.err == nil
	}
	return l.value, l.err
}

func (l *lazy[T]) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.made {
		l.value.Close()
	}
	l.err = errClosed
}
