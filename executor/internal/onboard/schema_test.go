package onboard

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// relationsOf reads tables that are written as "orders *id customer_id>customers.id note:text". A * marks the primary
// key, and "a+b>t.c+d" is a foreign key over columns that are listed before it.
func relationsOf(tables ...string) (relations []database.Relation) {
	qualified := func(name string) database.RelationName {
		if schema, table, ok := strings.Cut(name, "/"); ok {
			return database.RelationName{Schema: schema, Name: table}
		}
		return database.RelationName{Schema: "public", Name: name}
	}
	for _, text := range tables {
		fields := strings.Fields(text)
		name := qualified(fields[0])
		r := database.Relation{Schema: name.Schema, Name: name.Name, Kind: database.Table}
		for _, field := range fields[1:] {
			field, isKey := strings.CutPrefix(field, "*")
			field, isText := strings.CutSuffix(field, ":text")
			column, target, isLink := strings.Cut(field, ">")
			if isLink {
				table, referenced, _ := strings.Cut(target, ".")
				r.ForeignKeys = append(r.ForeignKeys, database.ForeignKey{
					Columns: strings.Split(
						column,
						"+",
					),
					References: qualified(table),
					Referenced: strings.Split(referenced, "+"),
				})
			}
			if isKey {
				r.PrimaryKey = append(r.PrimaryKey, column)
			}
			if !strings.Contains(column, "+") {
				r.Columns = append(
					r.Columns,
					database.Column{Name: column, Type: map[bool]string{false: "INTEGER", true: "VARCHAR"}[isText]},
				)
			}
		}
		relations = append(relations, r)
	}
	return relations
}

// projectFor proposes a project for empty tables, and loads its definition. It leaves out the tables that skip picks.
func projectFor(t *testing.T, relations []database.Relation, skip func() bool) (*schema, *definition.Project) {
	t.Helper()
	chosen, _ := choose(relations, nil)
	s := newSchema(database.Inventory{Relations: relations}, chosen, nil)
	for i, table := range s.tables {
		if i > 0 && skip() {
			continue
		}
		if err := table.takeSample(t.Context(), nil, database.Sample{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	proposal, err := s.propose(t.Context(), "SHOP_URL", noPairs)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(proposal.Definition), 0o644); err != nil {
		t.Fatal(err)
	}
	project, err := definition.Load(dir)
	if err != nil {
		t.Fatalf("%v\n%+v\n%s", err, relations, proposal.Definition)
	}
	return s, project
}

func noPairs(context.Context, database.Side, database.Side) ([]database.Pair, error) { return nil, nil }

// owners returns the columns by which an erasure takes a source's rows for the person's own.
func owners(source *definition.Source) (columns []string) {
	for _, c := range source.Columns {
		isOwnKey := c.References == "" && c.Subject == ""
		if c.Person == 0 && c.Subject+c.Key != "" && !isOwnKey {
			columns = append(columns, strings.TrimSuffix(c.Name+" "+c.Subject, " "))
		}
	}
	if source.OnErase.Action != "" {
		columns = append(columns, source.OnErase.Action)
	}
	return columns
}

func TestWhomRowsAreAbout(t *testing.T) {
	cases := map[string]map[string]string{
		"a customer comes before the clerk, and a person before their superior": {
			"Employees reports_to>Employees.EmployeeID *EmployeeID":                "EmployeeID employee",
			"Customers *id support_rep_id>Employees.EmployeeID":                    "id customer",
			"orders *id employee_id>Employees.EmployeeID customer_id>Customers.id": "customer_id customer",
			"notes *id employee_id>Employees.EmployeeID order_id>orders.id":        "order_id",
			"employee_territories *employee_id>Employees.EmployeeID *territory":    "employee_id employee",
			"customer_demographics *customer_type_id":                              "",
			"customer_contacts *id customer_id>Customers.id":                       "customer_id customer",
			"order_lines updated_by>Customers.id *order_id>orders.id *n":           "order_id",
			"returns *id order_id n order_id+n>order_lines.order_id+n":             "order_id",
			"products *id created_by>Employees.EmployeeID":                         "created_by employee, redact",
			"suppliers *id contact_name:text email:text":                           "",
			"payments *id refund_id>refunds.id order_id>orders.id":                 "order_id",
			"refunds *id payment_id>payments.id":                                   "payment_id",
			"archive/customers *id":                                                "id archive_customer",
			"archive/orders *id customer_id>archive/customers.id":                  "customer_id archive_customer",
			"actor *actor_id first_name:text":                                      "actor_id actor",
			"film_actor *film *actor_id>actor.actor_id":                            "actor_id actor",
			"categories *id parent>categories.id":                                  "",
			"stock *id product_id>products.id":                                     "product_id, redact",
			"reviews *id product_id>products.id remark:text":                       "",
		},
		"a store and its manager refer to each other": {
			"staff *staff_id store_id>store.store_id":       "staff_id employee",
			"store *store_id staff_id>staff.staff_id":       "staff_id employee, redact",
			"customer store_id>store.store_id *customer_id": "customer_id customer",
		},
		"kinds of one person": {
			"person *id":             "id person",
			"employee *id>person.id": "id person",
			"sale *id clerk>employee.id buyer>person.id": "buyer person",
		},
		"tenants number their customers": {
			"tenants *id":                         "",
			"customers *tenant_id>tenants.id *no": "customers_key customer",
			"orders *tenant_id *id no no+tenant_id>customers.no+tenant_id":    "customers_key customer",
			"lines tenant_id order_id tenant_id+order_id>orders.tenant_id+id": "orders_key",
		},
		"a guessed reference prefers the original": {
			"app/customer *id":                    "id customer",
			"dim_customers customer_id":           "customer_id dim_customer",
			"marts/stg_customers customer_id":     "customer_id stg_customer",
			"snapshots/customer_snap customer_id": "customer_id customer",
			"logistics/shipping *id customer_id":  "customer_id customer",
			"partners/partner_customers *id":      "id partner_customer",
		},
		"no foreign keys": {
			"employees emp_no":            "emp_no employee",
			"salaries emp_no salary":      "emp_no employee",
			"users *id":                   "id user",
			"orders *id user_id":          "user_id user",
			"items order_id":              "order_id",
			"invoices *id stripe_user_id": "",
			"sessions user_id:text":       "",
			"visits patient_id":           "patient_id patient",
		},
	}
	for name, tables := range cases {
		t.Run(name, func(t *testing.T) {
			texts := slices.Sorted(maps.Keys(tables))
			s, project := projectFor(t, relationsOf(texts...), func() bool { return false })
			for i, text := range texts {
				if got := strings.Join(owners(project.Sources[s.tables[i].name]), ", "); got != tables[text] {
					t.Errorf("%s: got %q, want %q", text, got, tables[text])
				}
			}
		})
	}
}

func randomRelations(random *rand.Rand) []database.Relation {
	names := []string{
		"customers", "employees", "users", "actors", "stores", "orders", "lines", "things", "other/users",
		"dim_users", "users_backup",
	}
	columns := []string{"id", "a", "b", "user_id", "order_id", "created_by"}
	pick := func(n int) string {
		var picked []string
		for _, i := range random.Perm(len(columns))[:n] {
			picked = append(picked, columns[i*random.IntN(2)])
		}
		return strings.Join(slices.Compact(picked), "+")
	}
	var all []database.Relation
	for _, name := range names {
		keys := []string{"id a", "*id a", "*id a", "*id *a"}
		text := name + " " + keys[random.IntN(len(keys))] + " b user_id order_id created_by"
		if random.IntN(3) == 0 {
			text += " first_name:text"
		}
		relation := relationsOf(text)[0]
		for range random.IntN(4) {
			width := 1 + random.IntN(4)/3
			own, referenced := pick(width), pick(width)
			if strings.Count(own, "+") == strings.Count(referenced, "+") {
				link := fmt.Sprintf("t %s>%s.%s", own, names[random.IntN(len(names))], referenced)
				relation.ForeignKeys = append(relation.ForeignKeys, relationsOf(link)[0].ForeignKeys...)
			}
		}
		all = append(all, relation)
	}
	return all
}

// Whatever the keys, the definition is valid, and an erasure deletes rows only where the proposal says whose they are.
func TestAnySchemaGivesADefinitionThatAgreesWithTheProposal(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		relations := randomRelations(random)
		s, project := projectFor(t, relations, func() bool { return random.IntN(10) == 0 })
		for _, table := range s.tables {
			if !table.loaded {
				continue
			}
			got := owners(project.Sources[table.name])
			agrees := len(got) == 0 || slices.Contains(got, "redact")
			if table.kind != "" {
				agrees = len(got) == 1 && strings.Fields(got[0])[0] == table.ownerColumn()
			}
			if !agrees {
				t.Fatalf("seed %d: %s is about %q by %s, but the definition has %v\n%s",
					seed, table.name, table.kind, table.ownerColumn(), got, sourcesBlock("URL", s.tables))
			}
		}
	}
}
