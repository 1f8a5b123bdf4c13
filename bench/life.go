package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const lifeProject = `version: 1
sources:
  customers:
    file: customers/*.csv
    columns: {id: {class: identifier, subject: customer}, email: identifier, "*": public}
  orders:
    file: orders/*.csv
    columns: {customer: {class: identifier, subject: customer}, "*": public}
pipelines:
  main:
    steps:
      - {from: customers, to: raw.customers, area: protected, mode: merge, key: [id]}
      - {from: orders, to: raw.orders, area: protected, mode: append}
      - sql: |
          select c.id, c.tier, count(*) as orders, sum(o.cents) as cents
          from raw.orders o join raw.customers c on c.id = o.customer group by all
        to: distilled.spending
        area: protected
`

// A day brings about a thousand rows.
const (
	firstCustomers   = 2000
	newCustomers     = 10
	changedCustomers = 90
	dailyOrders      = 900
)

// listedPeople is how many customers the erasure of a list takes.
const listedPeople = 100

// life compares a day's run and an erasure after 300 daily runs with the same after 30. Nothing is ever compacted or
// expired, and the erased customer has ordered every day.
func life(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		early := max(int(30*s.scale), 1)
		late := max(int(300*s.scale), early+2)
		ages, err := w.age(ctx, early, late)
		if err != nil {
			return err
		}
		young, old := ages[0], ages[1]
		var list cost
		for range s.rounds {
			for _, age := range ages {
				if err := age.runAndErase(ctx, &age.run, &age.erasure, 1); err != nil {
					return err
				}
			}
			if err := old.runAndErase(ctx, new(cost), &list, listedPeople); err != nil {
				return err
			}
		}
		days := fmt.Sprintf(", day %d / %d", late, early)
		card.ratio("a run"+days, "s", median(old.run.processor), median(young.run.processor), 2)
		card.ratio("an erasure"+days, "s", median(old.erasure.processor), median(young.erasure.processor), 10)
		what := fmt.Sprintf("erasing %d people / one", listedPeople)
		card.ratio(what, "s", median(list.processor), median(old.erasure.processor), 1.5)
		fmt.Printf("  these are processor times; the erasure on day %d takes %.1f s by the clock, and %.0f MB\n",
			late, median(old.erasure.seconds), median(old.erasure.megabytes))
		return w.run(ctx, new(cost), old.dir, "verify")
	})
}

// shop is what the lake's sources have had so far, and so what its tables must hold.
type shop struct {
	day int
	// tiers has each customer's latest tier, and orders and cents their totals. The index is the id, less one.
	tiers, orders, cents []int
}

// nextDay writes a day's files, and returns the shop after it.
func (s shop) nextDay(dir string) (shop, error) {
	next := shop{day: s.day + 1}
	count := firstCustomers + s.day*newCustomers
	grow := func(values []int) []int { return append(make([]int, 0, count), values...)[:count] }
	next.tiers, next.orders, next.cents = grow(s.tiers), grow(s.orders), grow(s.cents)
	random := rand.New(rand.NewPCG(uint64(next.day), 1))

	var customers, orders strings.Builder
	customers.WriteString("id,email,tier\n")
	changed := random.Perm(len(s.tiers))[:min(changedCustomers, len(s.tiers))]
	for i := len(s.tiers); i < count; i++ {
		changed = append(changed, i)
	}
	for _, i := range changed {
		next.tiers[i] = next.day
		fmt.Fprintf(&customers, "%d,customer%[1]d@example.org,%d\n", i+1, next.day)
	}
	orders.WriteString("number,customer,cents\n")
	for n := range dailyOrders {
		i, cents := random.IntN(count), random.IntN(9000)
		if n == 0 {
			i = 0
		}
		next.orders[i]++
		next.cents[i] += cents
		fmt.Fprintf(&orders, "%d,%d,%d\n", next.day*dailyOrders+n, i+1, cents)
	}
	name := fmt.Sprintf("%04d.csv", next.day)
	return next, errors.Join(
		os.WriteFile(filepath.Join(dir, "customers", name), []byte(customers.String()), 0o600),
		os.WriteFile(filepath.Join(dir, "orders", name), []byte(orders.String()), 0o600),
	)
}

const lifeTotals = `select (select count(*) from raw.customers), (select sum(tier) from raw.customers),
	(select count(*) from raw.orders), (select sum(cents) from distilled.spending),
	(select count(*) from raw.orders at (version => 1))`

// totals returns what lifeTotals must give once the first customers have been erased. The shop of day 1 gives
// the last figure.
func (s shop) totals(erased int, first shop) string {
	sum := func(values []int) (total int) {
		for _, value := range values[erased:] {
			total += value
		}
		return total
	}
	return fmt.Sprintf("%d,%d,%d,%d,%d",
		len(s.tiers)-erased, sum(s.tiers), sum(s.orders), sum(s.cents), sum(first.orders))
}

// lakeAge is a copy of the lake on the eve of a day, with what that day's run and an erasure after it cost.
type lakeAge struct {
	w workspace
	// dir is where the lake was written, and so where each copy is put back: a lake that has moved has more to do.
	dir, copy    string
	first, today shop
	run, erasure cost
}

// age runs the project day after day, and keeps a copy from just before the run of each of the given days.
func (w workspace) age(ctx context.Context, days ...int) (ages []*lakeAge, err error) {
	dir := filepath.Join(w.root, "life")
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "customers"), 0o700),
		os.MkdirAll(filepath.Join(dir, "orders"), 0o700),
		os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(lifeProject), 0o600),
	)
	var first, today shop
	for err == nil {
		if today, err = today.nextDay(dir); err != nil {
			return nil, err
		}
		if today.day == 1 {
			first = today
		}
		if today.day == days[len(ages)] {
			age := &lakeAge{w: w, dir: dir, copy: fmt.Sprint(dir, "-", today.day), first: first, today: today}
			ages = append(ages, age)
			if err := copyFolder(dir, age.copy); err != nil || len(ages) == len(days) {
				return ages, err
			}
		}
		err = w.run(ctx, new(cost), dir, "run")
	}
	return nil, err
}

// runAndErase puts the copy back, runs the day, erases the first customers, and checks the tables.
func (a *lakeAge) runAndErase(ctx context.Context, run, erasure *cost, people int) error {
	if err := copyFolder(a.copy, a.dir); err != nil {
		return err
	}
	if err := a.w.run(ctx, run, a.dir, "run"); err != nil {
		return err
	}
	args := []string{"erase", "--subject", "customer"}
	for id := 1; id <= people; id++ {
		args = append(args, "--value", fmt.Sprint(id))
	}
	if err := a.w.run(ctx, erasure, a.dir, args...); err != nil {
		return err
	}
	return a.check(ctx, people)
}

func (a *lakeAge) check(ctx context.Context, erased int) error {
	cmd := exec.CommandContext(ctx, a.w.sluice, "query", "--format", "csv", lifeTotals)
	cmd.Dir = a.dir
	cmd.Env = append(os.Environ(), a.w.env()...)
	output, err := cmd.CombinedOutput()
	want := a.today.totals(erased, a.first)
	if err != nil || !strings.HasSuffix(strings.TrimSpace(string(output)), "\n"+want) {
		return errors.Join(err, fmt.Errorf("on day %d, with %d erased, the totals are not %s:\n%s",
			a.today.day, erased, want, output))
	}
	return nil
}

// copyFolder replaces a folder by a copy of another.
func copyFolder(from, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(from))
}
