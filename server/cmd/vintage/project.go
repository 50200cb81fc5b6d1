package main

import (
	"fmt"
	"io"
	"os"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/format/charset"
)

// readProject reads folders and files, with the variables of this process.
func (c console) readProject(paths []string) (apply.Project, error) {
	return apply.Reader{Env: os.LookupEnv, Stdin: c.in}.Paths(paths...)
}

// readText reads UTF-8, or UTF-16 that has a byte-order mark.
func (c console) readText(name string) (string, error) {
	const maxBytes = 16 << 20
	file, err := c.openInput(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxBytes>>20)
	}
	text, err := charset.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w: save the file as UTF-8", name, err)
	}
	return string(text), nil
}
