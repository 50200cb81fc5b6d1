package console

func (c *console) managedRoutes() {}
