// Package fault defines the few kinds of error that Vintage returns, and turns panics into errors.
// Packages warehouse and catalog export the kinds, and every package creates its errors here.
package fault
