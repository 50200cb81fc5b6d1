package connector

// Requote is for the cursor, which is a value of the source's.
func (r *captureRow) Requote(change func(text, place string) string) {
	r.CursorValue = change(r.CursorValue, "capture "+r.TableID)
}
