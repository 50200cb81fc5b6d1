// Package mcp offers a space to agents over the Model Context Protocol, on a stream or over HTTP.
//
// Each tool is a client of the API's routes, and so has its caller's access, limits and log. The tools read, and
// make drafts and plans. None calls a route that saves, promotes or publishes, whatever the token allows.
//
// A result has a bounded size, and says when it is partial. No value in it is cut or rounded.
package mcp
