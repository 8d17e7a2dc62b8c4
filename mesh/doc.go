// Package mesh puts a game online without a game server.
//
// Every peer simulates the world itself. A [Session] tells the peers nearby how
// its player moves, shows theirs, and keeps shared entities such as doors in
// agreement. This is all of a game's netcode:
//
//	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Room: "KQ7M", Name: "ada", World: w})
//	if err != nil {
//		return err
//	}
//	defer s.Close()
//
//	// In each frame's update:
//	if err := s.Move(motion.State{Pos: pos, Vel: vel, Yaw: yaw}); err != nil {
//		return err
//	}
//	if pressedE {
//		if _, err := s.Input("front-door", "Toggle", nil); err != nil {
//			return err
//		}
//	}
//	for _, event := range s.Update() {
//		if joined, ok := event.(mesh.PlayerJoined); ok {
//			fmt.Println(joined.Name, "is here")
//		}
//	}
//
//	// In each frame's drawing:
//	for p := range s.Players() {
//		drawPlayer(p.Pos, p.Name)
//	}
//	drawDoor(s.Entity("front-door").Bool("open"))
//
// The network runs beside the game, so a session stays connected when frames
// stop, but the game never sees that: there are no callbacks, and the players,
// entities and hosts that it reads change only in [Session.Update].
//
// To pick things up and to stand on them, see [Session.Grab] and [Session.Ride].
// To find a game and to keep order in it, see [ListRooms], [Config.QuickMatch] and [Session.Lobby].
//
// Package world describes zones and entities, package signal brokers the
// connections, and package meshtest runs the same sessions on a simulated
// network, for tests.
package mesh
