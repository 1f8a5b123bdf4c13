package catalog

// Privacy is the report on a differentially private release.
type Privacy struct {
	Epsilon float64 `json:"epsilon"`
	Delta   float64 `json:"delta"`
}
