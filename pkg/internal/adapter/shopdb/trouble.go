package shopdb

import "errors"

var (
	// ErrLocked is a row that another transaction has locked.
	ErrLocked   = errors.New("another transaction has the row locked")
	errRowCount = errors.New("close.set did not change exactly the rows that were locked")
)

// Trouble is the kind of a failure.
type Trouble int

const (
	// Outage is a server that cannot be reached, or takes no work.
	Outage Trouble = iota
	// Busy is a lock that another transaction has.
	Busy
	// Refused is the fault of a row, or of the statements run for it.
	Refused
)

// TroubleOf sorts an error. One that it does not know is an Outage.
func TroubleOf(err error) Trouble {
	for _, d := range dialects {
		if trouble, isOwn := d.troubleOf(err); isOwn {
			return trouble
		}
	}
	switch {
	case errors.Is(err, ErrLocked):
		return Busy
	case errors.Is(err, errRowCount):
		return Refused
	default:
		return Outage
	}
}
