package console_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

// sendFile posts the upload form: its inputs in pairs of name and value, and then the file.
func (s *site) sendFile(user, name, content string, pairs ...string) reply {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(s.t, form.WriteField(pairs[i], pairs[i+1]))
	}
	must(io.WriteString(must(form.CreateFormFile("file", name)), content))
	require.NoError(s.t, form.Close())
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+space+"upload?do=upload", &body))
	request.Header.Set("Content-Type", form.FormDataContentType())
	return s.send(user, request)
}

func TestAnUploadShowsItsGuessesAndRefusals(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		const takings = "day;total\n03/04/2026;5\n"
		s.sendFile("member", "March takings.csv", takings, "key", "day").is(422, "set “Date order” to “Day, month, year” or", `value="day"`).lacks("--date-order")
		s.sendFile("member", "March takings.csv", takings, "header_row", markup, "types", "total").is(422, "is not a whole number", "is not COLUMN = TYPE")
		s.sendFile("member", "", "").is(422, "choose a file")
		s.sendFile("member", "March takings.csv", takings, "date_order", "dmy", "types", "total = decimal(12,2)\r\n").
			is(200, ">march_takings</a>: 1 row, as version 1", "as the delimiter")
		s.get("member", space+"tables/march_takings/rows").is(200, "2026-04-03", "5.00")

		s.sendFile("colleague", "March takings.csv", takings).is(403)
		s.sendFile("member", markup+".csv", "n\n1\n", "table", "numbers", "private", "true").is(200, ">numbers</a>").lacks(`value="numbers"`)
		_, err := s.Table(t.Context(), s.as("colleague"), catalog.Ref{Name: "numbers"})
		require.ErrorIs(t, err, catalog.ErrNotFound)
	})
}

func TestAnUploadIsKeptPreviewedAndMadeOnce(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		const polish, box = "city\n\xa3\xf3d\x9f\n", "Keep a new table from the rest of the space"
		b := s.browseAt("member", space+"upload").attach("File", "cities.csv", polish).click("Upload").reload()
		b.sees("cities.csv: line 2: the text is not UTF-8", "cities.csv is uploaded").lacks("--encoding").look("upload-encoding")
		b.fill("Encoding", "Central European: Polish, Czech, Hungarian (windows-1250)").click("Upload").sees("1 row, as version 1")

		b.attach("File", "cities.csv", "n\n1\n2\n").click(box).click("Upload")
		b.sees("This replaces the rows of cities", "Removed city", "Added n", "The space will see these rows").look("upload-preview")
		b.attach("File", "cities.csv", "city\nYork\n").fill("If the table has rows", "Add to them").click("Replace the rows")
		b.sees("Nothing was imported", "This adds rows to cities", "1 added, 0 changed, 0 removed")
		b.clickTwice("Add the rows").sees("2 rows, as version 2").reload().sees("2 rows, as version 2")
		b.back().sees("This adds rows").click("Add the rows")
		require.ElementsMatch(t, []string{"Łódź", "York"}, s.QueryText("SELECT * FROM cities"))
		s.get("colleague", space+"tables/cities/rows").is(200, "York")
	})
}
