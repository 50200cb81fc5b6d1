package fault

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// panicError is a panic that was caught. Its message says nothing of the cause, which may quote a row.
type panicError struct {
	cause any
	stack []byte
}

func (*panicError) Error() string {
	return "the work failed by a fault of its own, and the log says where"
}

// Catch calls work, and returns a panic in it as an error. It is for code that has no logger: [Recover]
// logs that error later, further up the stack.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicError{cause, debug.Stack()}
		}
	}()
	return work()
}

// Recover is deferred by work that runs a source's, a driver's or a caller's code. It logs a panic and
// turns it into err, so that one odd file or source does not end the process.
func Recover(ctx context.Context, log *slog.Logger, err *error) {
	if cause := recover(); cause != nil {
		*err = &panicError{cause, debug.Stack()}
	}
	if caught, ok := errors.AsType[*panicError](*err); ok && caught.stack != nil {
		log.ErrorContext(ctx, "work panicked", "error", caught.cause, "stack", string(caught.stack))
		*err = &panicError{}
	}
}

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
