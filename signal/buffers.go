package signal

import (
	"bufio"
	"net"
	"net/http"
)

// socketBuffer holds an offer. The two of 4 kB that a socket would get from package http are a third of its memory.
const socketBuffer = 2560

// smallBuffers is a response whose connection, once it is hijacked, has buffers of that size.
type smallBuffers struct{ http.ResponseWriter }

func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 || buffers.Writer.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, socketBuffer), bufio.NewWriterSize(conn, socketBuffer)), nil
}

// WriteHeaderNow is for Gin, which holds a header back until it is called.
func (w smallBuffers) WriteHeaderNow() {
	if held, ok := w.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		held.WriteHeaderNow()
	}
}
