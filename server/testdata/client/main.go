// Command client runs the main story through api.go, which a test generates from /openapi.json.
// It takes the server's URL and the secret of an administrator's sign-in link, and prints what it sees.
package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

const space = "default"

var ctx = context.Background()

type response interface {
	StatusCode() int
	GetBody() []byte
}

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ok[R response](reply R, err error) R {
	if check(reply, err).StatusCode() >= 300 {
		log.Fatalf("%T: %s", reply, reply.GetBody())
	}
	return reply
}

type story struct{ *ClientWithResponses }

func signIn(address, link string) story {
	session := ok(check(NewClientWithResponses(address)).SignInWithResponse(ctx, SignInBody{Secret: link})).JSON201
	return story{check(NewClientWithResponses(address, WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+*session.Secret)
		return nil
	})))}
}

func (s story) watch(runs ...Run) {
	for _, run := range runs {
		for ; run.State == "pending" || run.State == "running"; time.Sleep(20 * time.Millisecond) {
			run = *ok(s.GetRunWithResponse(ctx, space, *run.Id)).JSON200
		}
		fmt.Println(run.Table, run.State, *run.Rows)
	}
}

func (s story) importAndBuild(orders string) {
	s.watch(*ok(s.ImportFileWithBodyWithResponse(ctx, space, "orders", &ImportFileParams{Key: &[]string{"id"}},
		"application/octet-stream", strings.NewReader(orders))).JSON202.Runs...)
	s.watch(ok(s.BuildWithResponse(ctx, space, nil, BuildBody{})).JSON202.Runs...)
}

func (s story) revenue(release *string) {
	query := QueryBody{Sql: "SELECT revenue FROM sales WHERE id = ?", Params: &[]any{1}, Release: release}
	fmt.Println("revenue", (*ok(s.QueryWithResponse(ctx, space, nil, query)).JSON200)[0]["revenue"])
}

func (s story) modelAndRelease() {
	const march = "id,price,quantity\n1,2.50,2\n2,1.25,4\n"
	s.watch(*ok(s.ImportFileWithBodyWithResponse(ctx, space, "orders", &ImportFileParams{Wait: new(true)}, "application/octet-stream", strings.NewReader(march))).JSON200.Runs...)
	sales := Model{Name: "sales", Sources: []ModelSource{{Table: "orders"}}, Columns: []ModelColumn{
		{Name: "id", Key: new(true)}, {Name: "revenue", Expr: new("price * amount")},
	}}
	refusal := check(s.SaveModelWithResponse(ctx, space, "sales", nil, sales)).ApplicationproblemJSON422
	fmt.Println("refused at", (*refusal.Errors)[0].Location)
	sales.Columns[1].Expr = new("price * quantity")
	fmt.Println("model", ok(s.SaveModelWithResponse(ctx, space, "sales", nil, sales)).JSON200.Change)
	s.watch(ok(s.BuildWithResponse(ctx, space, &BuildParams{Wait: new(true)}, BuildBody{})).JSON200.Runs...)

	ok(s.SaveDatasetWithResponse(ctx, space, "shop", DatasetDefinition{Name: "shop", Members: &[]string{"sales"}}))
	fmt.Println("release", ok(s.CreateReleaseWithResponse(ctx, space, "shop", ReleaseBody{Label: new("march")})).JSON201.Number)
	s.importAndBuild("id,price,quantity\n1,2.50,3\n2,1.25,4\n3,9.00,1\n")
	s.revenue(nil)
	s.revenue(new("shop@march"))
}

func (s story) handOver() {
	diff := ok(s.DiffDatasetWithResponse(ctx, space, "shop", &DiffDatasetParams{From: "march"})).JSON200.Tables[0]
	fmt.Println("added", *diff.Added, "changed", *diff.Changed)
	fmt.Println("verified", ok(s.VerifyReleaseWithResponse(ctx, space, "shop", "march")).JSON200.Ok)
	export := ok(s.ExportReleaseWithResponse(ctx, space, "shop", "march", nil)).Body
	for _, file := range check(zip.NewReader(bytes.NewReader(export), int64(len(export)))).File {
		fmt.Println("exported", file.Name)
	}
}

func (s story) records() {
	ok(s.UpdateUserWithResponse(ctx, "admin", User{Name: "admin", Admin: new(true), Groups: &[]string{"ops"}}))
	ok(s.CreateManagedTableWithResponse(ctx, space, nil, ManagedDeclaration{
		Name: "notes", Writers: &[]string{"ops"}, Columns: []ManagedColumn{{Name: "note", Type: "string"}},
	}))
	record := ok(s.AddRecordWithResponse(ctx, space, "notes", nil, RecordAddition{Values: map[string]any{"note": "stale"}})).JSON201
	edit := RecordEdit{BaseRevision: record.Revision, Values: map[string]any{"note": "fresh"}}
	ok(s.EditRecordWithResponse(ctx, space, "notes", record.Id, nil, edit))
	fmt.Println("second edit:", check(s.EditRecordWithResponse(ctx, space, "notes", record.Id, nil, edit)).ApplicationproblemJSON409.Title)
	fmt.Println("note", ok(s.ListRowsWithResponse(ctx, space, "notes", nil)).JSON200.Items[0]["note"])
}

func main() {
	s := signIn(os.Args[1], os.Args[2])
	s.modelAndRelease()
	s.handOver()
	s.records()
}
