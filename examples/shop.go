package examples

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"
)

// shop generates a small online shop's exports.
type shop struct{ *rand.Rand }

func newShop() shop { return shop{rand.New(rand.NewPCG(1, 2))} }

const productCount = 40

func (s shop) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s shop) day(year, years int) string {
	return time.Date(year, 1, 1+s.IntN(365*years), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// customers generates n customers in six regions, except for a few in a seventh, whom a release has to withhold.
func (s shop) customers(n int) []byte {
	csv := bytes.NewBufferString("id,name,email,zip,born,channel\n")
	for id := 1; id <= n; id++ {
		region := s.pick("01", "10", "20", "50", "60", "80")
		if id%(n/2) == 0 {
			region = "99"
		}
		fmt.Fprintf(csv, "%d,Customer %[1]d,Customer.%[1]d@example.org,%s%03d,%s,%s\n",
			id, region, s.IntN(1000), s.day(1955, 50), s.pick("web", "web", "store", "partner"))
	}
	return csv.Bytes()
}

func (s shop) products() []byte {
	csv := bytes.NewBufferString("sku,category,price\n")
	for i := range productCount {
		fmt.Fprintf(csv, "P%02d,%s,%d.%s\n",
			i, s.pick("books", "garden", "kitchen", "toys"), 4+s.IntN(60), s.pick("50", "90", "99"))
	}
	return csv.Bytes()
}

func (s shop) orders(n, customers int) []byte {
	csv := bytes.NewBufferString("order_id,customer_id,sku,day,quantity\n")
	for id := 1; id <= n; id++ {
		fmt.Fprintf(csv, "%d,%d,P%02d,%s,%d\n",
			id, 1+s.IntN(customers), s.IntN(productCount), s.day(2025, 1), s.IntN(5))
	}
	return csv.Bytes()
}
