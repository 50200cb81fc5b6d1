// Package client calls a Vintage server from a Go program. It needs no cgo, and links no database.
//
// Its methods take and return the library's own types. Values arrive exact, and a reply that was cut
// short is an error. A refusal is an [*Error], which has the library's kind for [errors.Is] and
// [errors.As]. A server that does not answer is [catalog.ErrUnavailable], and may have done the work.
// Nothing is retried.
//
// [Call], [List] and [Client.Do] reach the routes that have no method here.
package client
