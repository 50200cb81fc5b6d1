package warehouse

import "context"

// Guarded returns the same warehouse, but each call that can reach a table first calls check, and
// fails with its error.
func (w *Warehouse) Guarded(check func(context.Context) error) *Warehouse {
	return &Warehouse{driver: guardedDriver{w.driver, check}, shared: w.shared}
}

type guardedDriver struct {
	Driver
	check func(context.Context) error
}

func (d guardedDriver) Ping(ctx context.Context) error {
	if err := d.Driver.Ping(ctx); err != nil {
		return err
	}
	return d.check(ctx)
}

func (d guardedDriver) Query(ctx context.Context, s Statement) (Reader, error) {
	if err := d.check(ctx); err != nil {
		return nil, err
	}
	return d.Driver.Query(ctx, s)
}

func (d guardedDriver) Build(ctx context.Context, name Name, s Statement) (int64, error) {
	if err := d.check(ctx); err != nil {
		return 0, err
	}
	return d.Driver.Build(ctx, name, s)
}

func (d guardedDriver) Create(ctx context.Context, name Name, schema Schema) error {
	if err := d.check(ctx); err != nil {
		return err
	}
	return d.Driver.Create(ctx, name, schema)
}

func (d guardedDriver) Append(ctx context.Context, name Name, rows Reader) error {
	if err := d.check(ctx); err != nil {
		return err
	}
	return d.Driver.Append(ctx, name, rows)
}

func (d guardedDriver) MoveAll(ctx context.Context, moves []Move) error {
	if err := d.check(ctx); err != nil {
		return err
	}
	return moveAll(ctx, d.Driver, moves)
}

func (d guardedDriver) Drop(ctx context.Context, object Object) error {
	if err := d.check(ctx); err != nil {
		return err
	}
	return d.Driver.Drop(ctx, object)
}
