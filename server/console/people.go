package console

func (c *console) peopleRoutes() {}
