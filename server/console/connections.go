package console

func (c *console) connectionRoutes() {
	c.page(inSpace+"upload", func(v *visit) error { return v.show("upload", uploadPage{visit: v}) }, actions{"upload": c.importFile})
}
