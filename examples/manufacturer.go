package examples

import (
	"fmt"
	"time"
)

const pumpModels = 8

// manufacturer generates the exports of a maker of pumps.
func manufacturer() map[string][]byte {
	const customers, orders = 1000, 5000
	s := newShop()
	products, parts := s.pumps()
	return map[string][]byte{
		"data/customers.csv": s.customers(customers),
		"data/products.csv":  products,
		"data/parts.csv":     parts,
		"data/orders.csv":    s.pumpOrders(orders, customers),
		"data/sensors.jsonl": s.readings(orders),
		"data/posts.jsonl":   s.posts(customers),
	}
}

func (s shop) pumps() (products, parts []byte) {
	components := [][2]string{
		{"housing", "iron"},
		{"impeller", "bronze"},
		{"shaft", "steel"},
		{"seal", "rubber"},
		{"bearing", "steel"},
		{"controller", "mixed"},
	}
	products = []byte("id,name,line\n")
	parts = []byte("product_id,component_id,component,material,pieces,cost\n")
	for model := range pumpModels {
		line := []string{"garden", "heating", "well"}[model%3]
		products = fmt.Appendf(products, "P%d,Pump %d,%s\n", model, 100*(model+1), line)
		for i, c := range components[:4+model%3] {
			parts = fmt.Appendf(parts, "P%d,C%d,%s,%s,%d,%d\n", model, i, c[0], c[1], 1+i/3, 3+s.IntN(20))
		}
	}
	return products, parts
}

func (s shop) pumpOrders(n, customers int) []byte {
	csv := []byte("order_id,customer_id,product_id,ordered,quantity,price\n")
	for id := 1; id <= n; id++ {
		model := s.IntN(pumpModels)
		csv = fmt.Appendf(csv, "%d,%d,P%d,%s,%d,%d.90\n",
			id, 1+s.IntN(customers), model, s.day(2025, 1), 1+s.IntN(3), 120+40*model)
	}
	return csv
}

// readings generates two minutes of sensor data for every fiftieth order. A few values come from a broken thermometer.
func (s shop) readings(orders int) (lines []byte) {
	for order := 50; order <= orders; order += 50 {
		start := time.Date(2026, 1, 5+s.IntN(3), s.IntN(24), 0, 0, 0, time.UTC)
		for second := range 120 {
			temperature := 40 + 10*s.NormFloat64()
			if s.IntN(2000) == 0 {
				temperature = -999
			}
			lines = fmt.Appendf(lines, `{"order_id": %d, "measured": %q, "temperature": %.1f, "vibration": %.2f}`+"\n",
				order, start.Add(time.Duration(second)*time.Second).Format(time.DateTime), temperature, s.Float64())
		}
	}
	return lines
}

func (s shop) posts(customers int) (lines []byte) {
	opinions := []string{
		"Broke within a week",
		"Louder than I hoped",
		"Does its job",
		"Quiet and easy to fit",
		"The best pump I have had",
	}
	for id := 1; id <= customers/3; id++ {
		stars := s.IntN(len(opinions))
		lines = fmt.Appendf(
			lines,
			`{"post_id": %d, "customer_id": %d, "product_id": "P%d", "stars": %d, "text": %q}`+"\n",
			id,
			1+s.IntN(customers),
			s.IntN(pumpModels),
			stars+1,
			opinions[stars],
		)
	}
	return lines
}
