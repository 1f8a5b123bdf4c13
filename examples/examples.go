// Package examples holds the projects that `sluice init` and `sluice demo` write.
package examples

import (
	"embed"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/scaffold"
)

//go:embed */sluice.yaml
var definitions embed.FS

// generators make each example's data files, by path. The data is made up, and the same every time.
var generators = map[string]func() map[string][]byte{
	"starter": func() map[string][]byte {
		return map[string][]byte{"data/customers.csv": newShop().customers(200)}
	},
	"connected-car": connectedCar,
	"iot":           iot,
	"manufacturer":  manufacturer,
	"shop": func() map[string][]byte {
		const customers = 2000
		s := newShop()
		return map[string][]byte{
			"data/customers.csv": s.customers(customers),
			"data/products.csv":  s.products(),
			"data/orders.csv":    s.orders(10*customers, customers),
		}
	},
}

// Names lists the examples.
func Names() []string { return slices.Sorted(maps.Keys(generators)) }

// Write puts an example into a folder, and returns the paths of its files. It replaces nothing.
func Write(name, dir string) ([]string, error) {
	generate, ok := generators[name]
	if !ok {
		return nil, fault.Invalidf("there is no example %q; use %s", name, strings.Join(Names(), " or "))
	}
	files := generate()
	var err error
	if files["sluice.yaml"], err = definitions.ReadFile(name + "/sluice.yaml"); err != nil {
		return nil, err
	}
	return scaffold.Write(dir, files)
}
