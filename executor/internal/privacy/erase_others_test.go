package privacy_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// Two lakes go through the same random history of loads, areas, labels and columns, and one of them never hears of a
// person. Once the other has erased that person, it must have every row that the first has, also after more loads.
func TestAnErasureLeavesEveryoneElseTheirRows(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("SLUICE_TEST_FULL") != "" {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { eraseAndCompareWithControl(t, rand.New(rand.NewPCG(seed+1, 12))) })
	}
}

// library is the state of a library's sources and of its definition.
type library struct {
	members, loans, fines []libraryRow
	loanMode, wideMode    string

	booksProtected, booksReferenced, nameDeclared, hasPhone, keyIsNumber bool
}

type libraryRow struct {
	member int
	text   string
}

var libraryTables = []string{
	"raw.members",
	"raw.loans",
	"raw.fines",
	"raw.books",
	"harmonized.wide",
	"harmonized.names",
	"harmonized.towns",
	"harmonized.shelves",
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (l *library) definition() string {
	const subject = "{class: identifier, subject: member}"
	return fmt.Sprintf(`version: 1
sources:
  members: {file: members.csv, columns: {id: %s, number: %s, email: identifier %s}}
  loans: {file: "loans*.csv", columns: {id: public, member: {references: members.id}, book: %s}}
  fines: {file: fines.csv, columns: {loan: {references: loans.id}, cents: public}}
  books: {file: books.csv, columns: {id: public}}
pipelines:
  main:
    steps:
      - {from: members, to: raw.members, area: protected}
      - {from: loans, to: raw.loans, area: protected, mode: %s}
      - {from: fines, to: raw.fines, area: protected}
      - {from: books, to: raw.books, area: %s}
      - sql: select m.id, m.number, b.name, shelf from raw.members m join raw.loans on member = m.id join raw.books b on b.id = book
        to: harmonized.wide
        area: protected
        mode: %s
      - {sql: select name from raw.members, to: harmonized.names, area: protected, mode: append}
      - {sql: select town from raw.members, to: harmonized.towns, area: protected, mode: append}
      - {sql: "select name, shelf from raw.books", to: harmonized.shelves, area: protected}
`, either(l.keyIsNumber, "identifier", subject), either(l.keyIsNumber, subject, "identifier"), either(l.nameDeclared, ", name: identifier", ""),
		either(l.booksReferenced, "{class: public, references: books.id}", "public"),
		l.loanMode, either(l.booksProtected, "protected", "open"), l.wideMode)
}

// memberNumber counts the members in another order than their ids do.
func memberNumber(id int) int { return id ^ 1 }

func (l *library) addMember(id int, name, town string) {
	l.members = append(
		l.members,
		libraryRow{id, fmt.Sprintf("%d,%d,%s,m%[1]d@example.org,%[4]s", id, memberNumber(id), name, town)},
	)
}

func (l *library) lend(loan, member, book int) {
	l.loans = append(l.loans, libraryRow{member, fmt.Sprintf("%d,%d,%d", loan, member, book)})
	l.fines = append(l.fines, libraryRow{member, fmt.Sprintf("%d,%d", loan, 100*member)})
}

// load runs a lake on the sources without one member's rows. The loans are those since the last batch.
func (l *library) load(p *projecttest.Project, batch, without int) {
	p.T.Helper()
	csv := func(header string, rows []libraryRow, suffix string) string {
		for _, row := range rows {
			if row.member != without {
				header += "\n" + row.text + suffix
			}
		}
		return header + "\n"
	}
	p.WriteFile(
		"members.csv",
		csv("id,number,name,email,town"+either(l.hasPhone, ",phone", ""), l.members, either(l.hasPhone, ",none", "")),
	)
	p.WriteFile(fmt.Sprintf("loans%d.csv", batch), csv("id,member,book", l.loans, ""))
	p.WriteFile("fines.csv", csv("loan,cents", l.fines, ""))
	p.WriteFile("books.csv", "id,name,shelf\n1,Alpha,crime\n2,Beta,crime\n3,Gamma,poetry\n4,Delta,rare\n")
	p.WriteFile("sluice.yaml", l.definition())
	p.T.Setenv("SLUICE_KEY_FILE", p.KeyFile)
	p.Reopen()
	p.MustRun()
}

func eraseAndCompareWithControl(t *testing.T, random *rand.Rand) {
	const person, nobody = 2, 0
	coin := func() bool { return random.IntN(2) == 0 }
	l := &library{loanMode: either(coin(), "append", "overwrite"), wideMode: either(coin(), "append", "overwrite")}
	lake, control := projecttest.New(t, ""), projecttest.New(t, "")
	loadBoth := func(batch int) {
		l.load(lake, batch, nobody)
		l.load(control, batch, person)
		l.loans = nil
	}
	// The person alone lives in their town and borrows the fourth book. Their name may be another's too.
	personsName := either(coin(), "name0", "Alpha")
	l.addMember(person, personsName, "Hamlet")
	l.lend(1, person, 4)
	batches, next := 2+random.IntN(2), person+1
	for batch := range batches {
		for range 4 {
			l.addMember(next, fmt.Sprint("name", random.IntN(3)), fmt.Sprint("town", random.IntN(2)))
			l.lend(10*next, next, 1+random.IntN(3))
			l.lend(10*next+1, person, 1+random.IntN(3))
			next++
		}
		loadBoth(batch)
		if batch < batches-1 {
			l.booksProtected = l.booksProtected || random.IntN(4) > 0
			l.booksReferenced, l.nameDeclared, l.hasPhone, l.keyIsNumber = coin(), coin(), coin(), l.keyIsNumber ||
				random.IntN(3) == 0
		}
	}

	key := fmt.Sprint(either(l.keyIsNumber, memberNumber(person), person))
	requests := []contract.Subject{
		{Value: key},
		{By: "email", Value: "M2@example.org"},
		{By: either(l.keyIsNumber, "number", "id"), Value: key},
	}
	request := contract.ErasureRequest{Subject: requests[random.IntN(len(requests))]}
	request.Kind = "member"
	t.Setenv("SLUICE_KEY_FILE", lake.KeyFile)
	certificate, err := lake.Service().Privacy.Erase(t.Context(), projecttest.Owner, request)
	projecttest.Must(t, err)
	t.Logf("%+v\n%s\n%+v", request, l.definition(), certificate.Unreached)
	wantSameRowsAsControl(lake, control, certificate)
	for version := 1; version < batches; version++ {
		for _, table := range []string{"raw.members", "raw.loans", "raw.fines"} {
			query := fmt.Sprintf("from %s at (version => %d)", table, version)
			if !isSubset(sortedRows(control, query), sortedRows(lake, query)) {
				t.Errorf("%s has lost other people's rows: %s", query, lake.QueryText(query))
			}
		}
	}

	// A newcomer has the person's name and town, and takes out their book.
	l.addMember(next, personsName, "Hamlet")
	l.lend(10*next, next, 4)
	loadBoth(batches)
	_, err = control.Run(t.Context(), projecttest.Owner, executor.RunOptions{Full: true})
	projecttest.Must(t, err)
	t.Setenv("SLUICE_KEY_FILE", lake.KeyFile)
	_, err = lake.Run(t.Context(), projecttest.Owner, executor.RunOptions{Full: true})
	projecttest.Must(t, err)
	wantSameRowsAsControl(lake, control, certificate)
}

func sortedRows(p *projecttest.Project, sql string) []string {
	return slices.Sorted(strings.SplitSeq(p.QueryText(sql), "; "))
}

// isSubset counts repeated rows.
func isSubset(some, all []string) bool {
	all = slices.Clone(all)
	for _, row := range some {
		i := slices.Index(all, row)
		if i < 0 {
			return false
		}
		all = slices.Delete(all, i, i+1)
	}
	return true
}

// wantSameRowsAsControl allows extra rows only in a table that the certificate reports as unreached.
func wantSameRowsAsControl(lake, control *projecttest.Project, certificate contract.Certificate) {
	lake.T.Helper()
	for _, table := range libraryTables {
		got, want := sortedRows(lake, "from "+table), sortedRows(control, "from "+table)
		unreached := certificate.Status == contract.ErasureIncomplete &&
			slices.ContainsFunc(certificate.Unreached, func(u contract.Unreached) bool { return u.Name == table })
		if !isSubset(want, got) || !unreached && len(got) > len(want) {
			lake.T.Errorf("%s has\n%q, and without the person it would have\n%q", table, got, want)
		}
	}
}

func TestALookupTableInTheProtectedAreaKeepsItsRows(t *testing.T) {
	p := projecttest.NewShop(t, `
      - sql: select customer_id, genre from raw.invoices i join raw.lines on invoice_id = i.id join raw.tracks t on t.id = track_id
        to: harmonized.tastes
        area: protected
`)
	p.WriteFile("tracks.csv", "id,genre\n1,jazz\n2,folk\n7001,opera\n")
	p.WriteFile("invoices2.csv", "id,customer_id,day\n900,7001,2024-03-01\n")
	p.WriteFile("lines.csv", "invoice_id,track_id,price\n101,1,10\n102,1,10\n900,7001,10\n")
	p.MustRun()
	p.Edit("to: raw.tracks}", "to: raw.tracks, area: protected}")
	p.MustRun()

	// Only this customer has bought the opera, and its id happens to be theirs.
	c, err := p.Service().Privacy.Erase(
		t.Context(),
		projecttest.Owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", By: "id", Value: "7001"}},
	)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(c.Unreached), "raw.tracks its column id has the person's value", "--all")
	tastes := erasedTable(c, "harmonized.tastes")
	if tastes.Current.Deleted != 2 || tastes.Old.Deleted != 2 || tastes.Deleted != 4 || tastes.VersionsDropped != 0 {
		t.Errorf("the certificate has %+v", tastes)
	}
	steps := p.WantRunWith(executor.RunOptions{Full: true}, "ok ok unchanged ok ok ok")
	projecttest.WantContains(t, fmt.Sprint(steps[3].Notes), "rows of erased people that are left out: 2")
	p.WantRows("select (select count(*) from raw.tracks), count(*) from harmonized.tastes", "3 1")
}

func TestAKeyThatPassesToSomebodyElseBarsNoRowOfTheirs(t *testing.T) {
	p := projecttest.NewShop(t, "")
	p.MustRun()
	c := p.Erase("customer", "7023")
	// The shop's database gives the number of a deleted invoice to the next one.
	p.WriteFile("invoices2.csv", "id,customer_id,day\n223,7001,2024-03-01\n")
	p.WriteFile("lines.csv", "invoice_id,track_id,price\n223,1,11\n123,1,12\n")
	p.MustRun()
	p.WantRows("select customer_id, price from raw.lines left join raw.invoices on id = invoice_id", "7001 11")

	if again := p.Erase("customer", "7023"); erasedTable(again, "raw.lines").Deleted != 0 {
		t.Errorf("erasing again takes the new invoice's line: %+v", again)
	}

	// That it has given a customer's number away too, only a steward can know.
	lifting := contract.Lifting{Erasure: c.ID, Name: "subject customer"}
	_, err := p.Service().Privacy.LiftTombstones(t.Context(), projecttest.Owner, lifting)
	projecttest.WantError(t, err, "a reason")
	lifting.Reason = "a new customer has the number"
	lifted, err := p.Service().Privacy.LiftTombstones(t.Context(), projecttest.Owner, lifting)
	projecttest.Must(t, err)
	if fmt.Sprint(lifted) != "{1 [raw.customers raw.invoices raw.lines]}" {
		t.Errorf("lifted: %v", lifted)
	}
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok unchanged ok ok")
	p.WantRows("select count(*) from raw.customers", "23")
}

func TestAKeyThatTwoPeopleHaveFindsNoRow(t *testing.T) {
	p := projecttest.NewShop(t, "")
	p.WriteFile("invoices2.csv", "id,customer_id,day\n101,7002,2024-03-01\n")
	p.MustRun()
	c := p.Erase("customer", "7001")
	projecttest.WantContains(t, fmt.Sprint(c.Unreached), "raw.lines somebody else has, or has had")
	if c.Status != contract.ErasureIncomplete {
		t.Errorf("the status is %s", c.Status)
	}
	p.WantRows(
		"select customer_id, invoice_id from raw.invoices, raw.lines where id = 101 and invoice_id in (101, 201)",
		"7002 101",
	)
}

func TestAnIdentifierFindsRowsWithoutAKeyOnlyWhereItIsOnePersons(t *testing.T) {
	p := projecttest.New(t, `
sources:
  guests: {file: guests.csv}
  rooms: {file: rooms.csv}
  survey: {file: survey.csv, one_row_per_person: true, columns: {nickname: identifier}}
pipelines:
  main:
    steps:
      - {from: guests, to: raw.guests, area: protected}
      - {from: rooms, to: raw.rooms, area: protected}
      - {from: survey, to: raw.survey, area: protected}
`)
	p.WriteFile(
		"guests.csv",
		"id,name,email\n1,Rose,g1@example.org\n2,Guest Two,g2@example.org\n3,Guest Three,g3@example.org\n",
	)
	p.WriteFile("rooms.csv", "id,name,beds\n1,Rose,2\n2,Tulip,1\n")
	p.WriteFile(
		"survey.csv",
		"nickname,email,age\nsun,G3@example.org,31\nmoon,s1@example.org,40\nmoon,s2@example.org,52\n",
	)
	p.MustRun()
	erase := func(by, value string) error {
		_, err := p.Service().Privacy.Erase(
			t.Context(),
			projecttest.Owner,
			contract.ErasureRequest{Subject: contract.Subject{Kind: "person in survey", By: by, Value: value}},
		)
		return err
	}
	projecttest.WantError(t, erase("name", "Rose"), "source.guests.name and source.rooms.name")
	projecttest.WantError(t, erase("nickname", "moon"), "2 people in raw.survey")
	projecttest.Must(t, erase("name", "guest two"))
	projecttest.Must(t, erase("email", "g3@example.org"))
	p.WriteFile("rooms.csv", "id,name,beds\n1,Rose,2\n2,Tulip,1\n3,Guest Two,1\n")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	p.WantRows(
		"select (select list(id) from raw.guests), (select count(*) from raw.rooms), count(*) from raw.survey",
		"[1] 3 2",
	)
}
