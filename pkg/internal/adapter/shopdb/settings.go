package shopdb

import "time"

// Settings say how a table's rows are read and closed. Errors name them by their keys in a watch.
type Settings struct {
	// Where is SQL that leaves rows out, or "".
	Where string
	// Zone is that of the columns whose times have none. It may be nil if there are no such columns.
	Zone *time.Location
	// Columns has a column's name, or an SQL expression, for each field that is mapped.
	Columns map[string]string
	// Items is a query for a row's lines, or "".
	Items string
	Close Close
	// Request is set if the shop's own application closes the rows, in place of Close.
	Request *Request
}

// Close is how a row is closed in SQL.
type Close struct {
	// Set has the new value of each column, or nil for NULL.
	Set map[string]*string
	// Stamp names the columns that get the time of the close.
	Stamp []string
	// Then are statements that run for each row that is closed, in the same transaction.
	Then []string
}

// Request names the columns whose values go into a request that closes a row.
type Request struct {
	// URLColumns must all exist.
	URLColumns []string
	// BodyColumns are read if they exist, since a body may have other words in braces.
	BodyColumns []string
}
