package server

func (s *server) connectionRoutes() {}
