package console

func (c *console) connectionRoutes() {}
