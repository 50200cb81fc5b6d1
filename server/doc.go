// Package server puts the library behind HTTP, described by OpenAPI at /openapi.json.
//
// An operation decodes its request, makes one library call as the signed-in principal, and encodes
// the result. It holds no rule of its own. Errors are RFC 9457 problems. If rows fail after the
// reply has begun, the connection is cut, so that a partial result cannot look complete.
package server
