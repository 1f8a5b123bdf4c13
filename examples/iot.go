package examples

import (
	"fmt"
	"time"
)

// iot generates two hours of readings from ten thermometers. In the second hour, one of them overheats three times, and
// one message is malformed.
func iot() map[string][]byte {
	const devices = 10
	s := newShop()
	start := time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	list := []byte("device,hall\n")
	var hours [2][]byte
	for device := range devices {
		list = fmt.Appendf(list, "T%d,%s\n", device, []string{"foundry", "assembly"}[device%2])
	}
	for second := 0; second < 7200; second += 10 {
		for device := range devices {
			celsius := 20 + float64(3*device) + s.NormFloat64()
			if device == 3 && second >= 3600 && second%1200 == 0 {
				celsius += 40
			}
			hour := second / 3600
			hours[hour] = fmt.Appendf(hours[hour], `{"device": "T%d", "measured": %d, "celsius": %.2f}`+"\n",
				device, start.Unix()+int64(second), celsius)
		}
	}
	return map[string][]byte{
		"data/devices.csv":       list,
		"data/first-hour.jsonl":  hours[0],
		"data/second-hour.jsonl": append(hours[1], `{"device": "T1", "celsius": "err"}`+"\n"...),
	}
}
