package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

func (c *console) assetRoutes() {
	c.mux.HandleFunc("GET "+Path+"assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		content, err := files.ReadFile("assets/" + r.PathValue("file"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, r.PathValue("file"), time.Time{}, bytes.NewReader(content))
	})
}
