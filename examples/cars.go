package examples

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"time"
)

//go:embed connected-car/lagoon.yaml
var lagoon []byte

// connectedCar generates the data of forty cars that pass both lagoons. Each lagoon covers two areas. In a quarter of
// the readings, the car stands still.
func connectedCar() map[string][]byte {
	s := newShop()
	start := time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 24))) // a buffer does not fail
	files := map[string][]byte{
		"data/areas.csv": []byte(
			"area,limit_kmh\nnorth-town,50\nnorth-motorway,130\nsouth-town,50\nsouth-motorway,130\n",
		),
	}
	for hour, name := range []string{"north", "south"} {
		var speed, images, weather []byte
		for i := range 40 * 20 {
			car := fmt.Sprintf("car-%03d", i%40)
			area := name + []string{"-town", "-motorway"}[i/400]
			at := start.Unix() + int64(3600*hour+4*i)
			kmh := []int{0, 20, 31 + s.IntN(30), 60 + s.IntN(80)}[i/40%4]
			speed = fmt.Appendf(speed, `{"vehicle": %q, "area": %q, "measured": %d, "kmh": "%d"}`+"\n",
				car, area, at, kmh)
			if i%81 == 0 {
				images = fmt.Appendf(images, `{"vehicle": %q, "measured": %d, "image": %q}`+"\n",
					car, at, base64.StdEncoding.EncodeToString(picture.Bytes()))
				weather = fmt.Appendf(weather, `{"area": %q, "measured": %d, "celsius": %.1f}`+"\n",
					area, at, 8+s.NormFloat64())
			}
		}
		files[name+"/sluice.yaml"] = lagoon
		files[name+"/data/speed.jsonl"] = speed
		files[name+"/data/images.jsonl"] = images
		files[name+"/data/weather.jsonl"] = weather
	}
	return files
}
