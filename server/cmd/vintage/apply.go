package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/format/charset"
)

type applyCommand struct {
	Files        []string `arg:"" name:"file" help:"Definition files, in YAML or JSON."`
	DryRun       bool     `help:"Check everything, and save nothing."`
	Force        bool     `env:"VINTAGE_APPLY_FORCE" help:"Allow a column in use to be removed or retyped."`
	Overwrite    bool     `env:"VINTAGE_APPLY_OVERWRITE" help:"Make the store match the files, whatever has been changed there since."`
	ChangeShared bool     `env:"VINTAGE_APPLY_CHANGE_SHARED" help:"Allow a change to a connection that other spaces use."`
}

func (cmd *applyCommand) Run(ctx context.Context, c *client) error {
	request := apply.Request{
		DryRun: cmd.DryRun, Force: cmd.Force, Overwrite: cmd.Overwrite, ChangeShared: cmd.ChangeShared,
		Env: map[string]string{},
	}
	for _, name := range cmd.Files {
		content, err := c.readText(name)
		if err != nil {
			return err
		}
		request.Files = append(request.Files, apply.File{Name: name, Content: content})
	}
	for _, name := range apply.Variables(request.Files) {
		if value, set := os.LookupEnv(name); set {
			request.Env[name] = value
		}
	}
	reply, err := call[struct{ Results []apply.Result }](ctx, c, http.MethodPost, c.inSpace("apply"), request)
	if err != nil {
		return err
	}
	for _, result := range reply.Results {
		c.printf("%-9s  %s/%s", result.Change, result.Section, result.Name)
		for _, drift := range result.Drift {
			c.printf("%-9s  %s/%s: %s", "drift", result.Section, result.Name, drift)
		}
		for _, replaced := range result.Replaced {
			c.printf("%-9s  %s/%s: %s", "replaced", result.Section, result.Name, replaced)
		}
		c.printUnshared(result.Unshared)
		for _, warning := range result.Warnings {
			c.notef("warning: %s: %s", result.Name, warning)
		}
	}
	if cmd.DryRun {
		c.notef("This was a dry run: nothing was saved.")
	}
	return nil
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
