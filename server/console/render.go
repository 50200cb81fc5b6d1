package console

import (
	"bytes"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/store/forms"
)

// templates are the files in pages, by name. Each defines "title" and "main", and may use all
// that the files in parts define.
type templates map[string]*template.Template

// loadTemplates parses the embedded files once, for every console of the process.
var loadTemplates = sync.OnceValues(parseTemplates)

func parseTemplates() (templates, error) {
	parsed := templates{}
	parts, err := template.New("").Funcs(formats).Funcs(fieldOptions).Funcs(template.FuncMap{
		"input": func(f field) (template.HTML, error) { return draw(parsed["error"], "field", f) },
	}).ParseFS(files, "parts/*.html")
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "pages/*.html")
	for _, name := range names {
		page, err := parts.Clone()
		if err == nil {
			page, err = page.ParseFS(files, name)
		}
		if err != nil {
			return nil, err
		}
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return parsed, err
}

// fieldOptions adjust a field on its way to "input", as in {{.Text "name" "Name" "" | required | input}}.
var fieldOptions = template.FuncMap{
	"options":     options,
	"hint":        func(text string, f field) field { f.Hint = text; return f },
	"placeholder": func(text string, f field) field { f.Placeholder = text; return f },
	"class":       func(names string, f field) field { f.Class = names; return f },
	"suggest":     func(list []option, f field) field { f.Options = list; return f },
	"required":    func(f field) field { f.Required = true; return f },
	// foreign marks another system's password, which a browser must not fill with the console's own.
	"foreign": func(f field) field { f.Foreign = true; return f },
	// quiet leaves the label to screen readers, where a column's heading says it already.
	"quiet": func(f field) field { f.Quiet = true; return f },
}

func draw(t *template.Template, name string, data any) (template.HTML, error) {
	var out bytes.Buffer
	err := t.ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

// show draws a page. Its main part comes first, so that the frame lists only the faults that no
// input took.
func (v *visit) show(name string, data any) error {
	page := v.c.templates[name]
	main, err := draw(page, "main", data)
	if err != nil {
		return err
	}
	whole, err := draw(page, "frame", struct {
		*visit
		Page any
		Main template.HTML
	}{v, data, main})
	if err != nil {
		return err
	}
	return v.send(forms.Page{Status: v.status, HTML: withFormTokens(string(whole)), Once: v.hasSecret})
}
