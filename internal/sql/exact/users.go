package exact

// UsersSQL returns what [Mark] was given, without the SQL that has been put around it. It is empty unless
// the statement has just one such part.
func UsersSQL(sql string) string {
	if pieces := cutAtMarks(sql); len(pieces) == 3 {
		return pieces[1]
	}
	return ""
}
