package apply

// Scalar is a single value of any type, as a file writes it. So 3.00 keeps its digits, and never becomes a float.
type Scalar struct {
	Text string
	// Quoted says that the file marks it as text.
	Quoted bool
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Scalar) UnmarshalText(text []byte) error {
	s.Text = string(text)
	return nil
}
