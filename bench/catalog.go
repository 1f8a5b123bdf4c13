package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// catalogScale asks a large catalog and a small one the same questions.
func catalogScale(ctx context.Context, s settings, card *scorecard) error {
	for _, store := range s.stores {
		err := withLake(ctx, s, store, max(fewTables, int(s.scale*fullTables)), func(large *lake) error {
			return withLake(ctx, s, store, fewTables, func(small *lake) error {
				return compareLakes(ctx, [2]*lake{large, small}, max(10, int(s.scale*float64(60*s.rounds))), card)
			})
		})
		if err != nil {
			return fmt.Errorf("%s: %w", store, err)
		}
	}
	return nil
}

func compareLakes(ctx context.Context, lakes [2]*lake, samples int, card *scorecard) error {
	random := rand.New(rand.NewPCG(1, 2))
	for _, q := range questions {
		for _, way := range []struct {
			name string
			ask  func(context.Context, *lake, int) error
		}{{"store", q.askStore}, {"HTTP", q.askServer}} {
			for _, l := range lakes {
				if err := l.warm(ctx); err != nil {
					return err
				}
			}
			// The lakes take turns, so that other load on the machine slows both alike.
			var millis [2][]float64
			for range 2 * samples {
				for i, l := range lakes {
					chain := random.IntN(l.chains)
					started := time.Now()
					if err := way.ask(ctx, l, chain); err != nil {
						return err
					}
					millis[i] = append(millis[i], 1000*time.Since(started).Seconds())
				}
			}
			// The first half warms up.
			card.ratio(q.name+", "+way.name, "ms", median(millis[0][samples:]), median(millis[1][samples:]), 2)
		}
	}
	return nil
}
