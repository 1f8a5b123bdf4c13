package worker

import (
	"errors"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// filesPerMessage is under the 253 descriptors that Linux passes at once.
const filesPerMessage = 250

func sendFiles(socket *net.UnixConn, files []engine.Descriptor) error {
	for some := range slices.Chunk(files, filesPerMessage) {
		descriptors := make([]int, len(some))
		for i, file := range some {
			descriptors[i] = int(file.Fd())
		}
		if _, _, err := socket.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptors...), nil); err != nil {
			return err
		}
	}
	return nil
}

func receiveFiles(socket, count int) (files []*os.File, err error) {
	const descriptorBytes = 4
	control := make([]byte, unix.CmsgSpace(filesPerMessage*descriptorBytes))
	for len(files) < count {
		_, length, flags, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return nil, err
		}
		messages, err := unix.ParseSocketControlMessage(control[:length])
		if err != nil || len(messages) != 1 || flags&unix.MSG_CTRUNC != 0 {
			return nil, errors.New("the files of a job have not all arrived")
		}
		descriptors, err := unix.ParseUnixRights(&messages[0])
		if err != nil {
			return nil, err
		}
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "input"))
		}
	}
	return files, nil
}

// socketPair returns the server's end and the worker's end of a new connection.
func socketPair() (own *net.UnixConn, other *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(pair[0]), "worker")
	other = os.NewFile(uintptr(pair[1]), "server")
	connection, err := net.FileConn(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, nil, errors.Join(err, other.Close())
	}
	return connection.(*net.UnixConn), other, nil
}
