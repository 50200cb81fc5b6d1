package console

func (c *console) recordRoutes() {}
