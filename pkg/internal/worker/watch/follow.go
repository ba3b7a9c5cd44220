package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// pass is one reading of some rows, and what it has found.
type pass struct {
	*Worker
	tables []*table
	postgres.FullPass
	spent time.Duration // waiting for the shop's server
	// differ, if set, is told of each mirror that is unlike its row, and nothing is changed.
	differ func(ref postgres.MirrorRef, reading order.Follow)
}

func (w *Worker) newPass(ctx context.Context) (*pass, error) {
	tables, err := w.inspect(ctx)
	return &pass{Worker: w, tables: tables, FullPass: postgres.FullPass{StartedAt: w.DB.Now()}}, err
}

func (p *pass) report(t *table, key string, problem error) {
	if p.Unreadable++; len(p.Problems) < 10 {
		p.Problems = append(p.Problems, api.RowProblem{Table: t.Name, Key: strings.ToValidUTF8(key, "?"), Error: problem.Error()})
	}
}

// meet mirrors those of some open rows that are new, and follows those that have changed.
func (p *pass) meet(ctx context.Context, t *table, rows []shopdb.Row) error {
	ids := make([]string, len(rows))
	for i, row := range rows {
		if wire.CheckID("id", t.orderID(row)) == nil {
			ids[i] = t.orderID(row)
		}
	}
	refs, err := p.DB.Watches.Mirrors(ctx, p.Name, ids)
	if err != nil {
		return err
	}
	known := make(map[string]postgres.MirrorRef, len(refs))
	for _, ref := range refs {
		known[ref.ID] = ref
	}
	var (
		inputs  []order.Input
		changed []postgres.MirrorRef
	)
	for i, row := range rows {
		f, problem := t.glance(row.Key, &row)
		ref, mirrored := known[ids[i]]
		switch {
		case mirrored && (ref.Table != t.Name || ref.Key != row.Key):
			problem = fmt.Errorf("the id %q is also that of row %s in %s", ref.ID, ref.Key, ref.Table)
		case mirrored && ref.Digest != f.Digest:
			changed, problem = append(changed, ref), nil
		case mirrored || f.Row != order.RowOpen:
		default:
			if f, problem, err = t.reading(ctx, row.Key, &row); err != nil {
				return err
			} else if problem == nil && p.differ != nil {
				p.differ(postgres.MirrorRef{ID: ids[i], Table: t.Name, Key: row.Key}, f)
			} else if problem == nil {
				inputs = append(inputs, order.Input{OrderID: ids[i], Source: order.FromWatch, Op: f})
			}
		}
		if problem != nil {
			p.report(t, row.Key, problem)
		}
	}
	return cmp.Or(p.apply(ctx, t, inputs), p.follow(ctx, changed))
}

// follow reads the rows of some mirrors. The mirrors were read first, so a reading is
// never older than the version that it names.
func (p *pass) follow(ctx context.Context, refs []postgres.MirrorRef) error {
	byTable := map[string][]postgres.MirrorRef{}
	for _, ref := range refs {
		byTable[ref.Table] = append(byTable[ref.Table], ref)
	}
	for name, refs := range byTable {
		if err := p.followIn(ctx, find(p.tables, name), refs); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) followIn(ctx context.Context, t *table, refs []postgres.MirrorRef) error {
	var (
		inputs        []order.Input
		keys, closing []string
	)
	if t == nil { // the settings no longer name the table
		for _, ref := range refs {
			if ref.LeftAt.IsZero() && p.differ == nil {
				inputs = append(inputs, order.Input{OrderID: ref.ID, Source: order.FromWatch, Op: order.Unwatch{}})
			}
		}
		return p.apply(ctx, t, inputs)
	}
	for _, ref := range refs {
		keys = append(keys, ref.Key)
	}
	began := time.Now()
	rows, err := t.Read(ctx, keys)
	if p.spent += time.Since(began); err != nil {
		return err
	}
	for _, ref := range refs {
		row := rowAt(rows, ref.Key)
		if row != nil && t.orderID(*row) != ref.ID {
			row = nil // the key is now another order's
		}
		if f, _ := t.glance(ref.Key, row); f.Digest == ref.Digest {
			continue
		}
		f, problem, err := t.reading(ctx, ref.Key, row)
		if f.Saw = ref.Version; err != nil {
			return err
		} else if problem != nil {
			p.report(t, ref.Key, problem)
		}
		switch {
		case f.Digest == ref.Digest:
		case ref.Closing:
			closing = append(closing, ref.ID)
		case p.differ != nil:
			p.differ(ref, f)
		default:
			inputs = append(inputs, order.Input{OrderID: ref.ID, Source: order.FromWatch, Op: f})
		}
	}
	return cmp.Or(p.apply(ctx, t, inputs), p.DB.Steps.Hasten(ctx, p.party(), closing))
}

func (p *pass) apply(ctx context.Context, t *table, inputs []order.Input) error {
	for i, result := range p.Engine.Apply(ctx, inputs) {
		f, isFollow := inputs[i].Op.(order.Follow)
		switch {
		case result.Err == nil || errors.Is(result.Err, engine.ErrBusy): // the next pass has it
		case order.CodeOf(result.Err) == order.Unavailable || !isFollow:
			return result.Err
		default:
			p.report(t, f.Key, result.Err)
		}
	}
	return nil
}

// everyOpen meets every open row, and then follows the open mirrors whose rows were not among them.
func (p *pass) everyOpen(ctx context.Context) error {
	var (
		seed = maphash.MakeSeed()
		seen []uint64 // 8 bytes a row, since a table may have years of them
	)
	for _, t := range p.tables {
		if err := t.eachOpenPage(ctx, nil, &p.spent, func(rows []shopdb.Row) error {
			for _, row := range rows {
				seen = append(seen, maphash.Comparable(seed, [3]string{t.Name, row.Key, t.orderID(row)}))
			}
			return p.meet(ctx, t, rows)
		}); err != nil {
			return err
		}
	}
	slices.Sort(seen)
	p.OpenRows = len(seen)
	return p.eachMirror(ctx, p.DB.Watches.OpenMirrors, postgres.MirrorRef{}, func(ref postgres.MirrorRef) bool {
		_, met := slices.BinarySearch(seen, maphash.Comparable(seed, [3]string{ref.Table, ref.Key, ref.ID}))
		return met
	})
}

// everyLeft follows the rows that stopped being open within a day, since applications
// overwrite a cancel with an unguarded "paid".
func (p *pass) everyLeft(ctx context.Context) error {
	return p.eachMirror(ctx, p.DB.Watches.LeftMirrors, postgres.MirrorRef{LeftAt: p.StartedAt.Add(-scalar.Day)}, func(postgres.MirrorRef) bool { return false })
}

func (p *pass) eachMirror(ctx context.Context, list func(context.Context, string, postgres.MirrorRef, int) ([]postgres.MirrorRef, error),
	after postgres.MirrorRef, skip func(postgres.MirrorRef) bool,
) error {
	for {
		refs, err := list(ctx, p.Name, after, pageSize)
		if err != nil || len(refs) == 0 {
			return err
		}
		after = refs[len(refs)-1]
		if err := p.follow(ctx, slices.DeleteFunc(refs, skip)); err != nil {
			return err
		}
	}
}
