// Package crypt is all of the cryptography behind encryption at rest.
//
// A key is an X25519 identity of age. Files are encrypted to it, so the age tool opens them too.
// Small values are sealed with XChaCha20-Poly1305, and digested with HMAC-SHA-256, under keys that
// HKDF derives from it. A temporary file has a key of its own, which is never stored.
package crypt
