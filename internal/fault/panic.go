package fault

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
)

// Recover is deferred by work in a goroutine of Vintage's own, where the host could not recover. It
// turns a panic into err, so that one odd file or source does not end the process.
func Recover(ctx context.Context, log *slog.Logger, err *error) {
	if cause := recover(); cause != nil {
		log.ErrorContext(ctx, "work panicked", "error", cause, "stack", string(debug.Stack()))
		*err = errors.New("the work failed by a fault of its own, and the log says where")
	}
}
