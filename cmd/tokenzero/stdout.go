package main

import (
	"fmt"
	"os"
)

// stdout is where commands print. It keeps the first failure, such as a full disk,
// which then becomes exit status 2 even if the command dropped the error.
var stdout checkedOutput

type checkedOutput struct{ err error }

func (o *checkedOutput) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = os.Stdout.Write(p)
	}
	return n, o.err
}

func (o *checkedOutput) print(text string) { _, _ = fmt.Fprint(o, text) }

func (o *checkedOutput) printf(format string, args ...any) { o.print(fmt.Sprintf(format, args...)) }
