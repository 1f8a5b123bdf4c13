package contract

import (
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
)

// LagoonID tells a lagoon from the others, and from one that was set up anew under its name.
type LagoonID struct {
	Name string `json:"name" pattern:"^[\\p{L}\\p{N}_-]{1,200}$"`
	ID   string `json:"id" minLength:"1" maxLength:"100"`
}

// LagoonCall is a lagoon's question for what the lake has of it, and wants of it.
type LagoonCall struct {
	Lagoon LagoonID `json:"lagoon"`
	// Erased holds the ids of the erasures that it has carried out.
	Erased []string `json:"erased,omitempty" maxItems:"1000"`
}

// LagoonAnswer is the lake's side of that.
type LagoonAnswer struct {
	// Received holds, by the lagoon's tables, the version up to which the lake has their rows.
	Received map[string]int64 `json:"received"`
	Erasures []LagoonErasure  `json:"erasures"`
	Topic    *LagoonTopic     `json:"topic,omitempty"`
}

// LagoonTopic is the Kafka topic in which a lake takes shipments.
type LagoonTopic struct {
	Name string `json:"name"`
	// Key is the public key that they are encrypted to.
	Key []byte `json:"key"`
	// Read holds, by partition, the offset before which the lake has taken or passed over every message.
	Read map[int32]int64 `json:"read"`
}

// LagoonErasure names a person whom the lake has erased.
type LagoonErasure struct {
	ID      string   `json:"id"`
	Subject string   `json:"subject"`
	Keys    []string `json:"keys"`
}

// Shipment is the rows that a lagoon's table got after one version and up to another.
type Shipment struct {
	Lagoon    LagoonID          `json:"lagoon"`
	Table     string            `json:"table" maxLength:"400"`
	After     int64             `json:"after"`
	UpTo      int64             `json:"up_to"`
	Protected bool              `json:"protected"`
	Columns   []ShippedColumn   `json:"columns" minItems:"1" maxItems:"2000"`
	Lineage   []ShippedFlow     `json:"lineage,omitempty" maxItems:"10000"`
	Rows      []json.RawMessage `json:"rows"`
	// Registration is that of the table's source, if it is registered in the lagoon.
	Registration *Registration `json:"registration,omitempty"`
}

// ShippedColumn is a column as a source would declare it.
type ShippedColumn struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Class   catalog.Class `json:"class" enum:"identifier,quasi,sensitive,unclassified,public"`
	Subject string        `json:"subject,omitempty"`
}

// ShippedFlow is a column's way into another, within the lagoon.
type ShippedFlow struct {
	From       string `json:"from"`
	FromColumn string `json:"from_column"`
	To         string `json:"to"`
	ToColumn   string `json:"to_column"`
}
