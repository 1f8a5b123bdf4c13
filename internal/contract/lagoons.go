package contract

import (
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
)

// LagoonID identifies a lagoon. ID distinguishes it from an earlier lagoon that had the same name.
type LagoonID struct {
	Name string `json:"name" pattern:"^[\\p{L}\\p{N}_-]{1,200}$"`
	ID   string `json:"id" minLength:"1" maxLength:"100"`
}

// LagoonCall is a lagoon's request to learn which of its rows the lake has, and whom it must erase.
type LagoonCall struct {
	Lagoon LagoonID `json:"lagoon"`
	// Erased holds the ids of the erasures that the lagoon has carried out.
	Erased []string `json:"erased,omitempty" maxItems:"1000"`
}

// LagoonAnswer is the lake's answer to a LagoonCall.
type LagoonAnswer struct {
	// Received maps each of the lagoon's tables to the version up to which the lake has its rows.
	Received map[string]int64 `json:"received"`
	Erasures []LagoonErasure  `json:"erasures"`
	Topic    *LagoonTopic     `json:"topic,omitempty"`
}

// LagoonTopic is the Kafka topic in which a lake takes shipments.
type LagoonTopic struct {
	Name string `json:"name"`
	// Key is the public key that shipments are encrypted to.
	Key []byte `json:"key"`
	// Read maps each partition to the offset before which the lake has accepted or skipped every message.
	Read map[int32]int64 `json:"read"`
}

// LagoonErasure names a person whom the lake has erased.
type LagoonErasure struct {
	ID      string   `json:"id"`
	Subject string   `json:"subject"`
	Keys    []string `json:"keys"`
}

// Shipment holds the rows that were added to a lagoon's table after the version After, up to the version UpTo.
type Shipment struct {
	Lagoon    LagoonID          `json:"lagoon"`
	Table     string            `json:"table" maxLength:"400"`
	After     int64             `json:"after"`
	UpTo      int64             `json:"up_to"`
	Protected bool              `json:"protected"`
	Columns   []ShippedColumn   `json:"columns" minItems:"1" maxItems:"2000"`
	Lineage   []ShippedFlow     `json:"lineage,omitempty" maxItems:"10000"`
	Rows      []json.RawMessage `json:"rows"`
	// Registration describes the table's source, if that source is registered in the lagoon.
	Registration *Registration `json:"registration,omitempty"`
}

// ShippedColumn is a column as a source would declare it.
type ShippedColumn struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Class   catalog.Class `json:"class" enum:"identifier,quasi,sensitive,unclassified,public"`
	Subject string        `json:"subject,omitempty"`
}

// ShippedFlow is a lineage edge between two columns within the lagoon.
type ShippedFlow struct {
	From       string `json:"from"`
	FromColumn string `json:"from_column"`
	To         string `json:"to"`
	ToColumn   string `json:"to_column"`
}
