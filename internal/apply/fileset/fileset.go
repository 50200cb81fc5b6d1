// Package fileset holds the data files of a project, wherever each is kept.
package fileset

import "io/fs"

// Set opens only the files that it lists. It has no folders.
type Set map[string]func() (fs.File, error)

// Open implements [fs.FS].
func (s Set) Open(name string) (fs.File, error) {
	if open := s[name]; open != nil {
		return open()
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}
