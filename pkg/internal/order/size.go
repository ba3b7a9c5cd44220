package order

// Size estimates the bytes that the details take, in memory or as JSON.
func (d *Details) Size() int {
	const perEntry = 48
	size := len(d.Metadata) + perEntry*(len(d.Items)+len(d.Holds)+len(d.Labels))
	for _, item := range d.Items {
		size += len(item.SKU) + len(item.Category)
	}
	for _, h := range d.Holds {
		size += len(h.Kind) + len(h.ID)
	}
	if d.Payment != nil {
		size += d.Payment.Size()
	}
	for name, value := range d.Labels {
		size += len(name) + len(value)
	}
	return size
}

// Size estimates the bytes that the order adds to each of its events.
func (o *Order) Size() int { return o.Details.Size() + o.Ledger.Size() }

// Size estimates the bytes of the message that an event came in.
func (in Input) Size() int {
	if in.Origin == nil {
		return 0
	}
	return len(in.Origin.Body) + len(in.Origin.Headers)
}
