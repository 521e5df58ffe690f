package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"
)

// ClosedPort returns an address of loopback that refuses connections until listen is called. The port is bound all
// along: one that is merely free may go to a server of another test, which would then answer.
func ClosedPort(t testing.TB) (address string, listen func() net.Listener) {
	t.Helper()
	syscall.ForkLock.RLock() // a child process must not inherit the socket
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	socket := os.NewFile(uintptr(fd), "socket")
	t.Cleanup(func() { _ = socket.Close() })
	bindErr := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	bound, err := syscall.Getsockname(fd)
	if err = errors.Join(bindErr, err); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port), func() net.Listener {
		listenErr := syscall.Listen(fd, syscall.SOMAXCONN)
		listener, err := net.FileListener(socket)
		if err = errors.Join(listenErr, err); err != nil {
			t.Fatal(err)
		}
		return listener
	}
}
