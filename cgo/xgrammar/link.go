package xgrammar

// The suffix of each library's name is a hash of the shim, which
// scripts/build-xgrammar.sh keeps current. If the linker cannot find the
// library, run make; outside the checkout, set CGO_LDFLAGS=-LPREFIX/lib/tokenzero.

/*
#cgo LDFLAGS: -L${SRCDIR}/../../build/lib
#cgo !xgrammar027 LDFLAGS: -lxgrammar-0.2.9-0989fa47
#cgo xgrammar027 LDFLAGS: -lxgrammar-0.2.7-0989fa47
#cgo linux LDFLAGS: -lstdc++ -lm -lpthread
#cgo darwin LDFLAGS: -lc++
*/
import "C"
