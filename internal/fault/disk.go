package fault

import (
	"errors"
	"syscall"
)

// Disk makes the error of a full disk [ErrUnavailable], and returns any other as it is.
func Disk(err error) error {
	if !errors.Is(err, ErrUnavailable) && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		return Unavailable("the disk is full, so make room and try again: %w", err)
	}
	return err
}
