// Package indexeddb keeps rooms in the browser, for a game that is built as a web page.
//
//	store, err := indexeddb.Open(ctx, "my-game")
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Room: "home", World: w, Store: store})
//
// One database holds any number of games and rooms, and any number of tabs can use it at once.
// Its methods wait for the browser, so don't call them from a JavaScript callback.
//
// The package is empty except under js/wasm. To read the rest of it:
//
//	GOOS=js GOARCH=wasm go doc -all github.com/zonemesh/zonemesh/entity/indexeddb
package indexeddb
