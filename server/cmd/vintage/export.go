package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
)

type exportCommand struct {
	Release string `arg:"" help:"DATASET@LABEL."`
	Dir     string `arg:"" help:"A folder, or a file whose name ends in .zip. No file is replaced."`
	Format  string `enum:"csv,parquet" default:"csv" env:"VINTAGE_EXPORT_FORMAT" help:"csv or parquet."`
}

func (cmd *exportCommand) Run(ctx context.Context, c *client) error {
	path, err := c.inRelease(cmd.Release, "export")
	if err != nil {
		return err
	}
	dir := filepath.Clean(cmd.Dir)
	zipped, last := strings.EqualFold(filepath.Ext(dir), ".zip"), dir
	if !zipped {
		last = filepath.Join(dir, datapackage.DescriptorName)
	}
	if err := datapackage.CheckFree(last); err != nil {
		return err
	}
	reply, err := c.download(ctx, http.MethodGet, path+"?format="+cmd.Format)
	if err != nil {
		return err
	}
	defer reply.Close()
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	var written datapackage.Descriptor
	if zipped {
		written, err = receivePackage(reply, dir, func(_ *datapackage.Package, partial string) error { return os.Rename(partial, dir) })
	} else {
		err = datapackage.ToFolder(dir, func(sink datapackage.Sink) error {
			written, err = receivePackage(reply, last, func(p *datapackage.Package, _ string) error { return p.Copy(sink) })
			return err
		})
	}
	if err != nil {
		return err
	}
	c.printExport(written, cmd.Dir)
	return nil
}

func (c console) printExport(d datapackage.Descriptor, place string) {
	c.printf("exported %s@%s to %s", d.Name, d.Version, place)
	for _, resource := range d.Resources {
		c.printf("  %s, %s", resource.Path, count(resource.Rows, "row"))
	}
	for _, resource := range d.Erased {
		c.notef("warning: %s is left out: an administrator has erased its rows", resource.Name)
	}
}

// receivePackage saves a zip beside path, under a name that says it is partial, and calls keep only
// once it is whole.
func receivePackage(
	reply io.Reader, path string, keep func(p *datapackage.Package, partial string) error,
) (none datapackage.Descriptor, _ error) {
	file, err := os.OpenFile(path+"."+naming.NewID()[16:]+".partial", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return none, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, reply)
	if err := errors.Join(err, file.Sync()); err != nil {
		return none, fmt.Errorf("the export was cut off, and nothing was kept (vintage verify tells whether the rows were changed): %w", err)
	}
	files, err := zip.NewReader(file, size)
	if err != nil {
		return none, fmt.Errorf("read the server's reply: %w", err)
	}
	p, err := datapackage.Open(files)
	if err != nil {
		return none, err
	}
	return p.Descriptor, keep(p, file.Name())
}

// withPackage gives fn the files of an export: a folder, its descriptor, or a zip.
func withPackage(path string, fn func(fs.FS) error) error {
	if filepath.Base(path) == datapackage.DescriptorName {
		path = filepath.Dir(path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		// A root follows no link out of the folder.
		root, err := os.OpenRoot(path)
		if err != nil {
			return err
		}
		defer root.Close()
		return fn(root.FS())
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	files, err := datapackage.Unzip(file, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return fn(files)
}
