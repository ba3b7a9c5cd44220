package console

// list is a page of rows. Next is the next page's address, or "" on the last.
// First is the first page's address, or "" on the first.
type list[Row any] struct {
	Rows        []Row
	Next, First string
}

// listOf takes one row more than pageSize, if there is one, as the sign of a next page.
func listOf[Row any](v *visit, rows []Row, cursor func(Row) string) list[Row] {
	return pageOf(v, rows[:min(len(rows), pageSize)], len(rows) > pageSize, cursor)
}

func pageOf[Row any](v *visit, rows []Row, more bool, cursor func(Row) string) list[Row] {
	l := list[Row]{Rows: rows}
	query := v.URL.Query()
	if query.Has("after") {
		query.Del("after")
		l.First = v.URL.Path + "?" + query.Encode()
	}
	if more {
		query.Set("after", cursor(rows[len(rows)-1]))
		l.Next = v.URL.Path + "?" + query.Encode()
	}
	return l
}

// isEmptyLaterPage reports whether this page is not the first and has no rows left. The visitor is then sent to
// the first, since an empty page would suggest that the whole list is empty.
func (l list[Row]) isEmptyLaterPage() bool { return len(l.Rows) == 0 && l.First != "" }

// goToFirstPage goes to a list's first page, and takes the notice along.
func (v *visit) goToFirstPage(first string) error {
	v.leaveNotice(v.frame.Notice)
	v.redirect(first)
	return nil
}
