// Bench measures what Vintage costs over the bare engines. Each benchmark makes its own data, runs
// a piece of work through the public API and then its baseline, alternately, and checks that both gave
// the same rows. docs/performance.md has the method and the figures.
package main
