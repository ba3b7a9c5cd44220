package relay

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
)

// read does what the outbox asks of a courier: above all, it fills the queue with due rows.
func (c *courier) read(ctx context.Context) (more bool, err error) {
	c.mu.Lock()
	line, behind, expiring := c.line, c.behind, c.expiring
	c.mu.Unlock()
	if !line.Installed {
		return false, nil
	}
	if line.TestAsked {
		if err := c.sendTest(ctx); err != nil {
			return false, err
		}
	}
	switch why := c.Sink.Unreachable(); {
	case why == "" && line.Unreachable, why != "" && !line.Unreachable && behind:
		if err := c.DB.Subscriptions.SetUnreachable(ctx, c.Name, why); err != nil || why != "" {
			return false, err
		}
	case why != "":
		return false, nil
	}
	if expiring {
		return true, c.buryExpired(ctx)
	}
	if !c.Webhook {
		c.Priority.Yield(ctx)
	}
	return c.fill(context.WithoutCancel(ctx))
}

func (c *courier) fill(ctx context.Context) (more bool, err error) {
	c.mu.Lock()
	probe, lease := c.down(), c.DB.Outbox.LeaseParcels
	want := postgres.Lease{Subscription: c.Name, For: c.leaseFor(), Events: min(c.maxEvents-c.queued, readAtOnce), Bytes: min(c.maxBytes-c.bytes, readBytes)}
	if !c.behind || c.queued > c.maxEvents/2 || c.bytes > c.maxBytes/2 || probe && (c.held > 0 || c.line.ProbeAt.After(c.DB.Now())) {
		c.mu.Unlock()
		return false, nil
	}
	if probe {
		want.Events, lease = 1, c.DB.Outbox.LeaseProbe
	}
	c.behind, c.reading = false, true
	c.mu.Unlock()

	rows, err := lease(ctx, want)
	parcels, events := make([]parcel, len(rows)), 0
	for i, row := range rows {
		parcels[i], events = parcel{row, probe}, events+len(row.Events)
	}
	c.enqueue(parcels)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading, c.behind = false, c.behind || err != nil || events >= want.Events || len(rows) >= postgres.MaxLeasedRows
	return c.behind && len(rows) > 0, err
}

// buryExpired makes dead letters of the events whose time ran out while their
// subscriber was down, and so was not sent them.
func (c *courier) buryExpired(ctx context.Context) error {
	parcels, err := c.DB.Outbox.LeaseExpired(ctx, leaseToBury(c.Name), c.RetryFor)
	if err != nil {
		return err
	}
	c.mu.Lock()
	why := "the subscriber was down until retry_for ran out: " + c.lastError
	c.expiring = len(parcels) > 0
	c.mu.Unlock()
	if len(parcels) == 0 {
		return nil
	}
	return c.buryParcels(ctx, c.Route, parcels, api.ReasonDeliveryFailed, why)
}
