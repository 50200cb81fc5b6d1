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
// that the files in parts define. A page is parsed when it is first drawn, so that a server starts quickly.
type templates map[string]func() (*template.Template, error)

// loadTemplates lists the embedded files once, for every console of the process.
var loadTemplates = sync.OnceValues(listTemplates)

func listTemplates() (templates, error) {
	pages := templates{}
	input := func(f field) (template.HTML, error) { return pages.draw("error", "field", f) }
	parts := sync.OnceValues(func() (*template.Template, error) {
		return template.New("").Funcs(formats).Funcs(fieldOptions).Funcs(template.FuncMap{"input": input}).ParseFS(files, "parts/*.html")
	})
	names, err := fs.Glob(files, "pages/*.html")
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			page, err := parts()
			if err == nil {
				page, err = page.Clone()
			}
			if err != nil {
				return nil, err
			}
			return page.ParseFS(files, name)
		})
	}
	return pages, err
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

// draw executes one of the templates that a page defines.
func (pages templates) draw(page, name string, data any) (template.HTML, error) {
	t, err := pages[page]()
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = t.ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

// show draws a page. Its main part comes first, so that the frame lists only the faults that no
// input took.
func (v *visit) show(name string, data any) error {
	main, err := v.c.templates.draw(name, "main", data)
	if err != nil {
		return err
	}
	whole, err := v.c.templates.draw(name, "frame", struct {
		*visit
		Page any
		Main template.HTML
	}{v, data, main})
	if err != nil {
		return err
	}
	return v.send(forms.Page{Status: v.status, HTML: withFormTokens(string(whole)), Once: v.hasSecret})
}
