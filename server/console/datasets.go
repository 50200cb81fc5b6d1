package console

func (c *console) datasetRoutes() {}
