package service

// NotMeasured stands for a characteristic that nothing measures.
const NotMeasured = "not measured"

// Characteristic is what a source states about itself in one respect, beside what was found.
type Characteristic struct {
	Name     string `json:"name" enum:"structure,volume,arrival,accuracy,consistency,completeness,timeliness,integrity,fitness"`
	Stated   string `json:"stated,omitempty"`
	Measured string `json:"measured" doc:"In words, or \"not measured\""`
}
