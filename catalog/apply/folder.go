package apply

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/apply/fileset"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
)

// Reader reads projects. In a folder it takes each .yaml, .yml, .json and .sql file at any depth, except those
// that are imported as data, and passes over every name that starts with a dot.
type Reader struct {
	// Env looks up a variable, as [os.LookupEnv] does. Nil finds none.
	Env func(name string) (value string, set bool)
	// Stdin, if set, is read for the path "-".
	Stdin io.Reader
}

// Paths reads folders and single files from the disk. A file's data must be in or below its own folder. No path or
// link in a folder leads out of it.
func (r Reader) Paths(paths ...string) (Project, error) {
	sources := make([]source, len(paths))
	for i, name := range paths {
		var err error
		if sources[i], err = r.sourceAt(name); err != nil {
			return Project{}, err
		}
	}
	return r.read(sources)
}

// FS reads all of fsys as one folder. Its name starts each file's in errors, and identifies a project that does
// not name itself.
func (r Reader) FS(fsys fs.FS, name string) (Project, error) {
	return r.read([]source{{fsys: fsys, shown: name, folder: name}})
}

// source is a folder, or one file and the folder that it is in.
type source struct {
	fsys fs.FS
	// shown is the path as it was given, and folder is [File.Folder].
	shown, folder string
	// alone opens the one file, and is nil for a whole folder.
	alone func() (io.ReadCloser, error)
	// prefix keeps the names of its data apart from those of other sources.
	prefix string
}

func (r Reader) sourceAt(name string) (source, error) {
	if name == "-" && r.Stdin != nil {
		return source{fsys: diskFolder("."), shown: name, alone: func() (io.ReadCloser, error) { return io.NopCloser(r.Stdin), nil }}, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return source{}, err
	}
	s, dir := source{shown: name}, name
	if !info.IsDir() {
		dir, s.alone = filepath.Dir(name), func() (io.ReadCloser, error) { return os.Open(name) }
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return s, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return s, err
	}
	host, _ := os.Hostname() // Without it, the path alone tells folders apart.
	s.fsys, s.folder = diskFolder(dir), host+":"+filepath.ToSlash(dir)
	return s, nil
}

// diskFolder is a folder that no link can lead out of.
type diskFolder string

func (d diskFolder) Open(name string) (fs.File, error) { return os.OpenInRoot(string(d), name) }

// Stat does not open the file, which for a pipe would wait.
func (d diskFolder) Stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

func (r Reader) read(sources []source) (Project, error) {
	data := fileset.Set{}
	p := Project{Env: map[string]string{}, Data: data}
	for i, s := range sources {
		if len(sources) > 1 {
			s.prefix = strconv.Itoa(i + 1)
		}
		files, err := r.readSource(s, p.Env, data)
		if err != nil {
			return Project{}, err
		}
		for _, file := range files {
			// A file that is given twice, as by itself and in its folder, counts once.
			same := func(other File) bool { return path.Join(other.Folder, other.Path) == path.Join(file.Folder, file.Path) }
			if at := slices.IndexFunc(p.Files, same); at < 0 {
				p.Files = append(p.Files, file)
			} else if p.Files[at].Alone {
				p.Files[at] = file
			}
		}
	}
	// Only now is it known which files were data, and so whose text names no variable.
	p.Env = map[string]string{}
	r.lookUp(p.Files, p.Env)
	return p, nil
}

func (r Reader) lookUp(files []File, env map[string]string) {
	if r.Env == nil {
		return
	}
	for _, name := range Variables(files) {
		if value, set := r.Env(name); set {
			env[name] = value
		}
	}
}

// readSource returns the definition files, and adds what they import to data.
func (r Reader) readSource(s source, env map[string]string, data fileset.Set) (files []File, _ error) {
	names, err := s.list()
	if err != nil {
		return nil, err
	}
	// A file that cannot be read as definitions is no fault if another turns out to import it.
	failures := map[string]error{}
	isData := func(name string) bool { return s.alone == nil && data[path.Join(s.prefix, name)] != nil }
	for _, name := range names {
		if isData(name) {
			continue
		}
		file, err := s.readFile(name)
		if err == nil {
			r.lookUp([]File{file}, env)
			file.Data, err = s.findData(file, env, data)
		}
		files, failures[name] = append(files, file), err
	}
	files = slices.DeleteFunc(files, func(file File) bool { return isData(file.Path) })
	for _, file := range files {
		if err := failures[file.Path]; err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, fault.Invalid(s.shown, "the folder has no .yaml, .yml, .json or .sql file")
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// list puts JSON files last, so that those which are data are mostly known before they would be read.
func (s source) list() ([]string, error) {
	if s.alone != nil {
		return []string{filepath.Base(s.shown)}, nil
	}
	var names, last []string
	err := fs.WalkDir(s.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch kind := extension(name); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case kind == ".json":
			last = append(last, name)
		case kind == ".yaml", kind == ".yml", kind == ".sql":
			names = append(names, name)
		}
		return nil
	})
	return append(names, last...), err
}

// readFile reads UTF-8, or UTF-16 that has a byte-order mark.
func (s source) readFile(name string) (File, error) {
	file, open := File{Name: s.shown, Folder: s.folder, Path: name, Alone: true}, s.alone
	if open == nil {
		file.Name, file.Alone = filepath.Join(s.shown, name), false
		if err := s.checkFile(name); err != nil {
			return file, fault.Invalid(file.Name, "%v", err)
		}
		open = func() (io.ReadCloser, error) { return s.fsys.Open(name) }
	}
	content, err := open()
	if err != nil {
		return file, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxBytes+1))
	if err != nil {
		return file, err
	}
	if len(data) > maxBytes {
		return file, fault.TooLarge("%s is larger than %d MiB", file.Name, maxBytes>>20)
	}
	text, err := charset.Decode(data)
	if err != nil {
		return file, fault.Invalid(file.Name, "%v: save the file as UTF-8", err)
	}
	file.Content = string(text)
	return file, nil
}

func (s source) checkFile(name string) error {
	info, err := fs.Stat(s.fsys, name)
	if err == nil && !info.Mode().IsRegular() {
		return errors.New(name + " is not a plain file")
	}
	return err
}

// findData adds to data the files that file imports, and returns its [File.Data].
func (s source) findData(file File, env map[string]string, data fileset.Set) (map[string]string, error) {
	entries, err := Entries[importedFile](Project{Files: []File{file}, Env: env}, filesSection)
	if len(entries) == 0 {
		return nil, err
	}
	names := map[string]string{}
	var faults fault.List
	for _, e := range entries {
		name, err := s.locate(file, e.Value.Path)
		if err != nil {
			faults.Add(e.At("path"), "%v", err)
			continue
		}
		names[e.Value.Path] = path.Join(s.prefix, name)
		data[names[e.Value.Path]] = func() (fs.File, error) { return s.fsys.Open(name) }
	}
	return names, faults.Err()
}

// locate finds a path that a file has written, which starts from its own folder or from the project's.
func (s source) locate(from File, written string) (string, error) {
	if written == "" {
		return "", errNoPath
	}
	near, far := path.Join(path.Dir(from.Path), written), path.Clean(written)
	if path.IsAbs(written) || !fs.ValidPath(near) {
		return "", outsideProject(written)
	}
	errNear, errFar := s.checkFile(near), fs.ErrNotExist
	if far != near && fs.ValidPath(far) {
		errFar = s.checkFile(far)
	}
	switch {
	case errNear == nil && errFar == nil:
		return "", fault.Invalid("", "%s could be %s or %s: rename one", fault.Quote(written), near, far)
	case !errors.Is(errNear, fs.ErrNotExist):
		return near, errNear
	case !errors.Is(errFar, fs.ErrNotExist):
		return far, errFar
	}
	return "", noSuchFile(written)
}
