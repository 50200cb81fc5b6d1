package server

func (s *server) managedRoutes() {}
