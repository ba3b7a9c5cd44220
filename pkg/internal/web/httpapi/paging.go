package httpapi

import (
	"cmp"
	"strconv"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	defaultPage = 50
	maxPage     = 1000
)

var pageParams = []param{
	{"limit", "integer", "At most this many items: 50 by default, up to 1000."},
	{"cursor", "string", "The next_cursor of the page before."},
}

func (c *call) limit() (int, error) {
	text := c.query.Get("limit")
	if text == "" {
		return defaultPage, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxPage {
		return 0, order.Invalidf("limit", "%.40q is not a whole number from 1 to %d", text, maxPage)
	}
	return n, nil
}

func listOf[Item any](items []Item) api.List[Item] {
	return api.List[Item]{Items: append([]Item{}, items...)}
}

// pageOf takes one item more than the limit, if there is one, as the sign of a next page.
func pageOf[Item any](items []Item, limit int, cursor func(Item) string) api.Page[Item] {
	if len(items) <= limit {
		return api.Page[Item]{Items: listOf(items).Items}
	}
	return api.Page[Item]{Items: items[:limit], NextCursor: new(cursor(items[limit-1]))}
}

// pageByID serves a page of a list whose items are numbered.
func pageByID[Item any](
	c *call, id func(Item) int64, read func(cursor int64, limit int) ([]Item, error),
) (page api.Page[Item], err error) {
	limit, err := c.limit()
	if err != nil {
		return page, err
	}
	cursor, err := strconv.ParseUint(cmp.Or(c.query.Get("cursor"), "0"), 10, 63)
	if err != nil {
		return page, order.Invalidf("cursor", "is not one that this list gave")
	}
	items, err := read(int64(cursor), limit+1)
	return pageOf(items, limit, func(item Item) string { return strconv.FormatInt(id(item), 10) }), err
}
