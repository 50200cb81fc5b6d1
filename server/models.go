package server

import "github.com/vintage-data/vintage/model"

func (s *server) modelRoutes() {
	s.sections = append(s.sections, s.Models.Sections()...)
	definitionRoutes[model.Model](s, "models", "model")
	definitionRoutes[model.Rollup](s, "rollups", "rollup")
	definitionRoutes[model.Derived](s, "derived", "derived")
}
