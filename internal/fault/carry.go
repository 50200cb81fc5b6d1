package fault

import (
	"fmt"
	"runtime/debug"
)

// Panic carries a panic out of a place that must not unwind, such as a goroutine with no log or a
// callback that holds a lock, to the caller that is waiting for its work. Its zero value holds none.
type Panic struct{ text string }

// Catch is deferred in the place that must not unwind.
func (p *Panic) Catch() {
	if cause := recover(); cause != nil {
		p.text = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
	}
}

// Raise panics again if Catch caught anything.
func (p *Panic) Raise() {
	if p.text != "" {
		panic(p.text)
	}
}
