package guestkey

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"syscall/js"
)

// InFile fails, since a page has no files.
func InFile(string) (ed25519.PrivateKey, error) {
	return nil, errors.New("a browser has no files; set RememberGuest in place of GuestKeyFile")
}

func take(game string, number int) (key ed25519.PrivateKey, err error) {
	// A browser that denies a page storage throws.
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("the browser denies this page its storage: %v", thrown)
		}
	}()
	name := fmt.Sprintf("zonemesh guest %d of %s", number, game)
	locks := js.Global().Get("navigator").Get("locks")
	if !locks.Truthy() {
		// A page on plain HTTP has no locks, so its key is the tab's own, and lasts as long.
		return inStorage("sessionStorage", name)
	}
	if err := lock(locks, name); err != nil {
		return nil, err
	}
	return inStorage("localStorage", name)
}

// lock takes a Web Lock, which the browser releases when the page closes.
func lock(locks js.Value, name string) error {
	outcome := make(chan error, 1)
	never := js.FuncOf(func(js.Value, []js.Value) any { return nil })
	defer never.Release()
	answered := js.FuncOf(func(_ js.Value, args []js.Value) any {
		if args[0].IsNull() {
			outcome <- errTaken
			return nil
		}
		held := js.Global().Get("Promise").New(never)
		outcome <- nil
		return held
	})
	defer answered.Release()
	denied := js.FuncOf(func(_ js.Value, args []js.Value) any {
		outcome <- fmt.Errorf("the browser denies this page a lock: %s", args[0].Call("toString").String())
		return nil
	})
	defer denied.Release()
	locks.Call("request", name, map[string]any{"ifAvailable": true}, answered).Call("catch", denied)
	return <-outcome
}

func inStorage(kind, name string) (ed25519.PrivateKey, error) {
	// Unlike Get, a call turns what it throws into a panic.
	storage := js.Global().Get("Reflect").Call("get", js.Global(), kind)
	if storage.Call("getItem", name).IsNull() {
		storage.Call("setItem", name, newLine())
	}
	key, err := parse(storage.Call("getItem", name).String())
	if err != nil {
		return nil, fmt.Errorf("%q in %s: %w", name, kind, err)
	}
	return key, nil
}
