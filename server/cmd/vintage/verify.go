package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/vintage-data/vintage/release"
)

type verifyCommand struct {
	What string `arg:"" name:"release" help:"DATASET@LABEL, or the path of an exported folder or zip."`
}

func (cmd *verifyCommand) Run(ctx context.Context, c *client) error {
	checks, err := cmd.checks(ctx, c)
	if err != nil {
		return err
	}
	var failed []string
	for _, check := range checks {
		line := check.Table + " " + cmp.Or(check.Digest, "-")
		switch check.Verdict {
		case release.Recorded:
			c.printf("%s ok (first computed now, so only the row count was checked)", line)
		case release.Failed:
			c.printf("%s FAILED", line)
			failed = append(failed, check.Table+": "+check.Problem)
		default:
			c.printf("%s %s", line, check.Verdict)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%s is not what was released\n%s", cmd.What, strings.Join(failed, "\n"))
	}
	return nil
}

// checks verifies a release or an export. DATASET@LABEL means the release even if a folder has that
// name, and ./DATASET@LABEL means the folder.
func (cmd *verifyCommand) checks(ctx context.Context, c *client) (checks []release.Check, err error) {
	info, err := os.Stat(cmd.What)
	isFile := err == nil && !info.IsDir()
	if strings.Contains(cmd.What, "@") && !strings.ContainsAny(cmd.What, `/\`) && !isFile {
		reply, err := actOnRelease[struct{ Tables []release.Check }](ctx, c, cmd.What, "verify", nil)
		return reply.Tables, err
	}
	if err != nil {
		return nil, fmt.Errorf("name a release as DATASET@LABEL, or an export: %w", err)
	}
	err = withPackage(cmd.What, func(files fs.FS) error {
		checks, err = release.VerifyPackage(ctx, files)
		return err
	})
	return checks, err
}
