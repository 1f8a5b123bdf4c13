package database

// Address says where a database is, without credentials.
type Address struct {
	// Scheme is postgres or mysql.
	Scheme   string
	Host     string
	Port     int
	Database string
}
