//go:build js

package indexeddb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall/js"

	"github.com/zonemesh/zonemesh/entity"
)

// Open opens the database of that name, and makes it if need be. It belongs to the page's
// origin. The error may wrap [entity.ErrLaterFormat], and the database is then untouched.
func Open(ctx context.Context, name string) (*Store, error) {
	op := newOperation()
	store := &Store{}
	op.run(func() {
		// Unlike Get, a call turns what it throws into a panic.
		factory := js.Global().Get("Reflect").Call("get", js.Global(), "indexedDB")
		request := factory.Call("open", name, format)
		op.on(request, "upgradeneeded", func() {
			request.Get("result").Call("createObjectStore", records)
			request.Get("result").Call("createObjectStore", owners)
		})
		op.on(request, "error", func() { op.end(explain(request.Get("error"))) })
		op.on(request, "success", func() {
			store.db = request.Get("result")
			// A tab with a later release would otherwise wait for this one for ever.
			store.db.Set("onversionchange", store.db.Get("close").Call("bind", store.db))
			op.end(nil)
		})
	})
	if err := op.wait(ctx); err != nil {
		return nil, fmt.Errorf("the saves %q: %w", name, err)
	}
	return store, nil
}

// operation is some work that the browser does by callbacks.
type operation struct {
	callbacks []js.Func
	ended     chan error
	// thrown takes what a step throws.
	thrown func(error)
}

func newOperation() *operation {
	op := &operation{ended: make(chan error, 1)}
	op.thrown = op.end
	return op
}

func (op *operation) run(step func()) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case js.Error:
			op.thrown(explain(thrown.Value))
		default:
			op.thrown(fmt.Errorf("the browser's storage failed: %v", thrown))
		}
	}()
	step()
}

func (op *operation) on(target js.Value, event string, step func()) {
	callback := js.FuncOf(func(js.Value, []js.Value) any {
		op.run(step)
		return nil
	})
	op.callbacks = append(op.callbacks, callback)
	target.Set("on"+event, callback)
}

func (op *operation) end(err error) {
	for _, callback := range op.callbacks {
		callback.Release()
	}
	op.ended <- err
}

func (op *operation) wait(ctx context.Context) error {
	select {
	case err := <-op.ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// explain takes a DOMException, or null.
func explain(exception js.Value) error {
	if !exception.Truthy() {
		return errors.New("the browser's storage gave up without a reason")
	}
	switch text := exception.Call("toString").String(); exception.Get("name").String() {
	case "VersionError":
		return fmt.Errorf("%w (%s)", entity.ErrLaterFormat, text)
	case "QuotaExceededError":
		return fmt.Errorf("the browser has no more room for this site; free some space (%s)", text)
	case "InvalidStateError":
		return fmt.Errorf("the browser's storage has been closed or cleared; reload the page (%s)", text)
	default:
		return fmt.Errorf("the browser's storage failed: %s", text)
	}
}

// transaction commits by itself once no request is left. So each step has to be taken in
// the callback of the last, and not in a goroutine that has waited for it.
type transaction struct {
	*operation
	value js.Value
}

func (t *transaction) table(name string) js.Value { return t.value.Call("objectStore", name) }

// then goes on when a request has succeeded. One that fails aborts the transaction.
func (t *transaction) then(request js.Value, next func(result js.Value)) {
	t.on(request, "success", func() { next(request.Get("result")) })
}

// transact may return before the transaction ends, if the context does. Its steps' results are then not to be read.
func (s *Store) transact(ctx context.Context, mode string, begin func(*transaction)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t := &transaction{operation: newOperation()}
	t.run(func() {
		t.value = s.db.Call("transaction", []any{records, owners}, mode, map[string]any{"durability": "strict"})
		var cause error
		t.thrown = func(err error) {
			cause = err
			t.value.Call("abort")
		}
		t.on(t.value, "complete", func() { t.end(nil) })
		t.on(t.value, "abort", func() { t.end(cmp.Or(cause, explain(t.value.Get("error")))) })
		begin(t)
	})
	return t.wait(ctx)
}
