package catalog

import (
	"encoding/json"
	"time"
)

// AuditEntry is one policy decision in the audit trail.
type AuditEntry struct {
	Sequence  int64     `json:"sequence"`
	Time      time.Time `json:"time"`
	Principal string    `json:"principal"`
	Action    string    `json:"action"`
	Object    string    `json:"object,omitempty"`
	Allowed   bool      `json:"allowed"`
	// Outcome is what came of the decision. For a step it is checked, unchanged, staged, rehearsed, committed,
	// abandoned
	// or denied. For another action that changes something it is started, done, incomplete, failed or rehearsed.
	Outcome string `json:"outcome,omitempty"`
	// Detail adds what the action's name does not say, such as the class and reason of a reclassification.
	Detail     string      `json:"detail,omitempty"`
	Run        string      `json:"run,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
	// Warnings are what the rules objected to without denying the action.
	Warnings []Violation `json:"warnings,omitempty"`
	// Access has the row filters and masks under which a query was allowed.
	Access []Access `json:"access,omitempty"`
	// Policy is the digest of the rules and settings that decided. Input is the whole document that they were given.
	Policy string          `json:"policy"`
	Input  json.RawMessage `json:"input"`
	// Previous is the Hash of the entry before. Hash is the SHA-256 of this entry's JSON without it.
	Previous string `json:"previous"`
	Hash     string `json:"hash,omitempty"`
}

// Violation is one reason for a denial, or one warning.
type Violation struct {
	Rule   string `json:"rule"`
	Column string `json:"column,omitempty"`
	// Columns is set if several columns have the same cause and fix. Column is the first, and Path is its path.
	Columns []string `json:"columns,omitempty"`
	// Message is the complete explanation. The built-in rules also give its parts: Reason, Path and Fix.
	Message string   `json:"message"`
	Reason  string   `json:"reason,omitempty"`
	Path    []string `json:"path,omitempty"`
	Fix     string   `json:"fix,omitempty"`
}
