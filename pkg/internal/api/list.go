package api

// List is a whole list.
type List[Item any] struct {
	Items []Item `json:"items" nullable:"false"`
}

// Page is a part of a list.
type Page[Item any] struct {
	Items      []Item  `json:"items" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}
