package main

import (
	"io"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

// relay serves clients on a free port, which it writes to publicFile, once the server has written
// its own to serverFile.
//
// This build of ClickHouse aborts if an idle connection is reset, which is what happens when a client
// closes one with a reply unread. A full server only logs that. The relay ends each connection
// gently instead: it says that no more is coming, and reads on to the end.
func relay(serverFile, publicFile string) error {
	var port []byte
	for !strings.HasSuffix(string(port), "\n") {
		time.Sleep(20 * time.Millisecond)
		port, _ = os.ReadFile(serverFile) // It is missing until the server is up.
	}
	server, err := net.ResolveTCPAddr("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: server.IP})
	if err != nil {
		return err
	}
	if err := os.WriteFile(publicFile, []byte(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), 0o644); err != nil {
		return err
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go pass(client, server)
	}
}

// pass ignores errors in copying, since each only means that one side has gone.
func pass(client net.Conn, address *net.TCPAddr) {
	defer client.Close()
	server, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(client, server)
	_ = server.CloseWrite()
	_, _ = io.Copy(io.Discard, server)
}
