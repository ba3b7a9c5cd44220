package operator

import (
	"strings"

	"github.com/google/uuid"
)

const actorMark = " by "

// requestID makes the id of an operator's change to an order. It carries their
// name, which is how the order's history knows who it was.
func requestID(actor string) string {
	return uuid.NewString() + actorMark + strings.ToValidUTF8(actor, "\ufffd")
}

// ActorOf names the operator behind a row of history whose source is an operator.
// It gives "" for a row from before names were kept.
func ActorOf(requestID string) string {
	_, actor, _ := strings.Cut(requestID, actorMark)
	return actor
}
