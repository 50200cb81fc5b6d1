package managed

// Waiting counts the writes that no transaction has taken yet.
func (m *Tables) Waiting() (count int) {
	m.writing.mu.Lock()
	defer m.writing.mu.Unlock()
	for _, l := range m.writing.byKey {
		l.mu.Lock()
		count += len(l.waiting)
		l.mu.Unlock()
	}
	return count
}
