package console

func (c *console) modelRoutes() {}
