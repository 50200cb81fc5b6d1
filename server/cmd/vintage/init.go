package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/model/unittest"
	"github.com/vintage-data/vintage/release"
)

// starter is the project that init writes.
//
//go:embed starter
var starter embed.FS

// schemaFile starts with a dot, so that it is not read as definitions.
const schemaFile = ".vintage.schema.json"

type projectCommands struct {
	Init        initCommand        `cmd:"" help:"Make a small project in a new folder."`
	Definitions definitionsCommand `cmd:"" help:"Write the space's definitions to a new folder, as a project."`
	Schema      schemaCommand      `cmd:"" help:"Print the JSON Schema of definition files, for editors."`
}

type initCommand struct {
	Dir string `arg:"" help:"A folder that is new or empty."`
}

func (cmd *initCommand) Run(c *client) error {
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return err
	}
	// The random part keeps apart two projects whose folders have one name.
	id := naming.NewID()
	name := naming.Fit(naming.Name(filepath.Base(dir)), 40, 1) + "_" + id[len(id)-6:]
	var files []apply.File
	err = fs.WalkDir(starter, "starter", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := starter.ReadFile(file)
		files = append(files, apply.File{
			Name: strings.TrimPrefix(file, "starter/"), Content: strings.ReplaceAll(string(content), "PROJECT_NAME", name),
		})
		return err
	})
	if err != nil {
		return err
	}
	// The data folder has rows and the key to credentials, and is made wherever a command is run.
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); errors.Is(err, fs.ErrNotExist) {
		files = append(files, apply.File{Name: ".gitignore", Content: "vintage-data/\n"})
	}
	if err := c.writeFolder(cmd.Dir, files); err != nil {
		return err
	}
	c.notef("Next:\n  vintage test %s\n  vintage apply %[1]s\n  vintage build\n  vintage measure sales revenue --by town", cmd.Dir)
	return nil
}

type definitionsCommand struct {
	Dir string `arg:"" help:"A folder that is new or empty."`
}

func (cmd *definitionsCommand) Run(ctx context.Context, c *client) error {
	export, err := call[apply.Export](ctx, c, http.MethodGet, c.inSpace("definitions"), nil)
	if err != nil {
		return err
	}
	const advice = "# Name the project, so that apply --prune knows it in any folder.\n# project: NAME\n"
	first := apply.File{Name: "project.yaml", Content: advice}
	if err := c.writeFolder(cmd.Dir, append([]apply.File{first}, export.Files...)); err != nil {
		return err
	}
	for _, note := range export.Omitted {
		c.notef("note: %s", note)
	}
	return nil
}

// writeFolder writes a project and the schema, to which it points each YAML file. It overwrites nothing.
func (c console) writeFolder(dir string, files []apply.File) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range present {
		if name := entry.Name(); name == schemaFile || !strings.HasPrefix(name, ".") && (entry.IsDir() || isDefinitionFile(name)) {
			return fmt.Errorf("%s already has %s: name a new or empty folder", dir, name)
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range append(files, apply.File{Name: schemaFile, Content: string(definitionSchema())}) {
		if path.Ext(file.Name) == ".yaml" {
			up := strings.Repeat("../", strings.Count(file.Name, "/"))
			file.Content = "# yaml-language-server: $schema=./" + up + schemaFile + "\n" + file.Content
		}
		if err := root.MkdirAll(path.Dir(file.Name), 0o777); err != nil {
			return err
		}
		out, err := root.OpenFile(file.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = out.WriteString(file.Content)
		if err := errors.Join(err, out.Close()); err != nil {
			return err
		}
		c.printf("%s", filepath.Join(dir, file.Name))
	}
	return nil
}

func isDefinitionFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".sql"}, strings.ToLower(path.Ext(name)))
}

// definitionSchema needs no store, since only the sections' types are used.
func definitionSchema() []byte {
	sections := slices.Concat(new(model.Models).Sections(), new(managed.Tables).Sections(), new(release.Releases).Sections(),
		new(connector.Connections).Sections(), []apply.Section{apply.GroupSection(nil), apply.Ignored[unittest.Test]("tests")})
	return apply.New(nil, sections...).Schema()
}

type schemaCommand struct{}

func (*schemaCommand) Run(ctx context.Context, c *client) error {
	if c.Server == "" {
		_, err := c.out.Write(definitionSchema())
		return err
	}
	reply, err := c.sendJSON(ctx, http.MethodGet, apiPath("definition-schema"), nil)
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(c.out, reply)
	return err
}
