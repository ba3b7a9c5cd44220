package console

import (
	"cmp"
	"time"

	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/record"
)

type lettersPage struct {
	list[record.DeadLetter]
	Groups []record.LetterGroup
	Reason string
}

func (c *Console) deadLetters(v *visit) error {
	after, err := v.number("after")
	if err != nil {
		return err
	}
	p, filter := lettersPage{Reason: v.field("reason")}, record.LetterFilter{State: record.LetterOpen}
	if p.Groups, err = c.DB.LetterGroups(v.Context(), filter); err != nil {
		return err
	}
	filter.Reason = p.Reason
	letters, err := c.DB.DeadLetters(v.Context(), filter, after, pageSize+1)
	if err != nil {
		return err
	}
	p.list = listOf(v, letters, func(l record.DeadLetter) string { return decimal(l.ID) })
	return render(v, "dead-letters", p)
}

func (c *Console) deadLetter(v *visit) error {
	id, err := v.number("id")
	if err != nil {
		return err
	}
	letter, err := c.Operator.Letter(v.Context(), id)
	if err != nil {
		return err
	}
	return render(v, "dead-letter", letter)
}

// letters reads one letter's id, or a group as the page showed it: up to its newest.
func (v *visit) letters() (r operator.Letters, err error) {
	id, idErr := v.number("id")
	newest, err := v.time("newest")
	if r.Reason = v.field("reason"); id != 0 {
		r.IDs = []int64{id}
	} else if r.Reason != "" && !newest.IsZero() {
		r.Until = newest.Add(time.Microsecond)
	}
	return r, cmp.Or(idErr, err)
}

func (c *Console) replay(v *visit) (notice, error) {
	letters, err := v.letters()
	if err != nil {
		return notice{}, err
	}
	report, err := c.Operator.Replay(v.Context(), v.actor(), letters, nil)
	return v.outcome("replay", report, err)
}

func (c *Console) discard(v *visit) (notice, error) {
	letters, err := v.letters()
	if err != nil {
		return notice{}, err
	}
	report, err := c.Operator.Discard(v.Context(), v.actor(), letters, nil)
	return v.outcome("discard", report, err)
}
