package main

// defect is one mistake that could be made: a file has wrong in place of right.
type defect struct {
	name, file, right, wrong string
	// test names a seeded test of meshtest, for a defect that takes a rarer
	// coincidence than chaos brings about in so few seeds.
	test string
	// part is the part of the node that has the test, if meshtest doesn't.
	part string
	// game is the one of chaos's that catches it otherwise. Empty means doors.
	game string
}

const splits = "TestInAThousandSplitsTheMainSideIsNeverUndone"

const soundMajority = "TestAHostThatMayLackCommitsPassesThemOnlyWithASoundMajority"

const node = "mesh/internal/node/"

// testedPackage returns the one that has the defect's test.
func (d defect) testedPackage() string {
	if d.part != "" {
		return "./" + node + d.part
	}
	return "./mesh/meshtest"
}

// Each mechanism that an invariant rests on has at least one.
var defects = []defect{
	{
		name:  "no-merge-on-takeover",
		file:  node + "repair/repair.go",
		right: "r.startSync(r.zones.Get(e.Zone.Index))",
		wrong: "",
	},
	{
		name:  "writes-while-taking-over",
		file:  node + "replica/host.go",
		right: "if j.Writing() && !j.Contested",
		wrong: "if j.Hosting && !j.Contested",
	},
	{
		name:  "sync-awaits-no-peer",
		file:  node + "repair/sync.go",
		right: "awaitsPeers = true",
		wrong: "",
	},
	{
		name:  "sync-awaits-no-listing",
		file:  node + "repair/sync.go",
		right: "knowsWhomToAsk := z.Synced || r.st.Listing(z.Index).Current",
		wrong: "knowsWhomToAsk := true",
	},
	{
		name:  "no-cache",
		file:  node + "replica/replica.go",
		right: "r.uncache(e.Zone)",
		wrong: "",
	},
	{
		name:  "cache-not-listed",
		file:  node + "replica/cache.go",
		right: "r.st.Post(state.Cached{Replica: replica})",
		wrong: "",
	},
	{
		name:  "no-receipts",
		file:  "entity/apply.go",
		right: "tx.record.remember(in.ID, tx.now, h)",
		wrong: "",
	},
	{
		name:  "no-repair",
		file:  node + "repair/repair.go",
		right: "r.repairIfDue(e.Peer)",
		wrong: "",
	},
	{
		name:  "commits-not-published",
		file:  node + "replica/replica.go",
		right: "if j.Hosting {\n\t\tr.share(",
		wrong: "if false {\n\t\tr.share(",
	},
	{
		name:  "result-before-commit",
		file:  node + "replica/host.go",
		right: "results = append(results, r.answer(j, q))",
		wrong: "r.st.Send(q.from, new(r.answer(j, q)))",
	},
	{
		name:  "tombstone-forgotten",
		file:  node + "state/replica.go",
		right: "if !r.Expired(now) {",
		wrong: "if !r.Expired(now) && !r.Gone {",
	},
	{
		name:  "tombstone-not-served",
		file:  node + "repair/serve.go",
		right: "ours[b] != theirs[b] && !held.IsInLedger(rec) {",
		wrong: "ours[b] != theirs[b] && !held.IsInLedger(rec) && !rec.Gone {",
	},
	{
		name:  "last-arrival-wins",
		file:  node + "replica/merge.go",
		right: "rec.Stamp.Compare(held.Stamp) > 0",
		wrong: "rec.Stamp != held.Stamp",
	},
	{
		name:  "handlers-outside-update",
		file:  node + "replica/replica.go",
		right: "r.enqueue(from.ID, m)",
		wrong: "r.enqueue(from.ID, m); r.RunHandlers()",
	},
	{
		name:  "host-never-steps-down",
		file:  node + "replica/replica.go",
		right: "} else {\n\t\t\tr.stepDown(j)",
		wrong: "} else {",
	},
	{
		name:  "input-never-expires",
		file:  node + "inputs/queue.go",
		right: "in.expire(q)",
		wrong: "",
	},
	{
		name:  "leavers-not-released",
		file:  node + "replica/host.go",
		right: "r.releaseLeavers(j)",
		wrong: "",
	},
	{
		name:  "merged-records-not-saved",
		file:  node + "saves/saves.go",
		right: "s.changed(e.Zone, e.Record)",
		wrong: "",
	},
	{
		name:  "sync-awaits-no-store",
		file:  node + "repair/sync.go",
		right: "if z.AwaitsStore(r.st.Now) {",
		wrong: "if false {",
		test:  "TestANewHostFindsALastCommitThatOnlyTheStoreHas",
	},
	{
		name:  "no-provisional-stamps",
		file:  node + "replica/commit.go",
		right: "w := j.writer",
		wrong: "w := j.writer; if !w.Firm { w.Firm, w.Lease = true, r.st.Now.Room }",
	},
	{
		name:  "no-lease",
		file:  node + "state/lease.go",
		right: "return now.Room - ages[z.Quorum-1]",
		wrong: "return now.Room",
		test:  splits,
	},
	{
		name:  "no-restamping",
		file:  node + "replica/host.go",
		right: "r.restamp(j)",
		wrong: "",
	},
	{
		name:  "witness-on-new-connection",
		file:  node + "standing/tie.go",
		right: "return s.st.Signaler.ConnectedAt > f.heardAt",
		wrong: "return false",
		test:  "TestOfAPairTheOneWhoComesBackOnlineHasNotWonTheTie",
	},
	{
		name:  "left-while-provisional",
		file:  node + "replica/host.go",
		right: "if j.writer.Firm {\n\t\tr.releaseLeavers",
		wrong: "if true {\n\t\tr.releaseLeavers",
		test:  "TestAnIdlePlayersTimersAndDeparturesUndoNobody",
	},
	{
		name:  "no-unrooted-floor",
		file:  node + "replica/commit.go",
		right: "if !j.isSaved(rec) {",
		wrong: "if true {",
	},
	{
		name:  "no-first-eight-seconds",
		file:  node + "directory/listings.go",
		right: "e.CompleteAt += signaling.ReturnTime",
		wrong: "",
		test:  "TestACutSocketHidesNobodysProgress",
	},
	{
		name:  "patch-lost",
		file:  node + "replica/feed.go",
		right: "m.Patches = append(m.Patches, wire.Patch{ID: id, Checksum: checksum, Edits: edits})",
		wrong: "_ = checksum",
	},
	{
		name:  "patch-on-wrong-base",
		file:  node + "replica/patches.go",
		right: " && j.Replica.ChecksumOf(next) == p.Checksum {",
		wrong: " {",
	},
	{
		name:  "result-before-fetch",
		file:  node + "replica/patches.go",
		right: "f.hold(m.Results)",
		wrong: "r.postResults(from, m.Results)",
	},
	{
		name:  "replay-has-a-second-result",
		file:  node + "inputs/inputs.go",
		right: "if !r.isReplay && !r.isSilent() {",
		wrong: "if !r.isSilent() {",
	},
	{
		name:  "banned-ticket-links",
		file:  node + "links/signaling.go",
		right: "if ls.admits(p, claims) {",
		wrong: "if true {",
		test:  "TestABannedClientThatIgnoresTheNoticeGetsNoLink",
	},
	{
		name:  "notices-not-passed-on",
		file:  node + "moderation/moderation.go",
		right: "m.reviewExchanges()",
		wrong: "",
		test:  "TestPeersPassABanOnWhileTheSignalerIsDown",
	},
	{
		name:  "notices-not-brought-back",
		file:  node + "moderation/moderation.go",
		right: "if e.Welcome.Notices == m.digest {",
		wrong: "if true {",
		test:  "TestALockKeepsOutStrangersButNotThoseWhoWereIn",
	},
	{
		name:  "any-birth-links",
		file:  node + "links/signaling.go",
		right: " || !claims.SharesBirth(ls.st.Signaler.Claims)",
		wrong: "",
		test:  "TestPeersRefuseATicketOfAnEarlierRoom",
	},
	{
		name:  "one-vote-is-enough",
		file:  node + "confirm/majority.go",
		right: "return 2*count > len(voters)",
		wrong: "return count >= min(len(voters), 2) && count > 0",
		test:  "TestAMinorityConfirmsNothing",
	},
	{
		name:  "timeout-refunds",
		file:  node + "escrow/source.go",
		right: "if awaitsFrame || !isRenewed &&",
		wrong: "if last.verdict == nil && !m.Release && es.st.Now.Local >= last.sentAt+offerInterval { last.verdict = &wire.Verdict{Says: wire.ParcelRefused}; return }\nif awaitsFrame || !isRenewed &&",
		game:  "trade",
	},
	{
		name:  "target-forgets-in-30-s",
		file:  "mesh/internal/ledger/escrow.go",
		right: "isCrowded := len(h.Arrivals) >= MaxArrivals",
		wrong: `for i, a := range h.Arrivals { if a.ReleasedAt == 0 { h.Arrivals[i].ReleasedAt = now.Truncate(time.Millisecond) } }
			h.Arrivals = slices.DeleteFunc(h.Arrivals, func(a Arrival) bool { return !a.IsReleased() && now > a.ReleasedAt+30*time.Second })
			isCrowded := len(h.Arrivals) >= MaxArrivals`,
		test: "TestAParcelWhoseVerdictIsLostForMinutesArrivesOnce",
	},
	{
		name:  "group-split-over-saves",
		file:  "mesh/internal/session/ledgers.go",
		right: "err = l.shelf.replace(ctx, l.place.Room, m.Since.Stamp, l.batch(m))",
		wrong: "batch := l.batch(m); n := min(len(batch), 2)\nif err = l.shelf.replace(ctx, l.place.Room, m.Since.Stamp, batch[:n]); err == nil { err = l.shelf.save(ctx, l.place.Room, batch[n:]) }",
		game:  "trade",
	},
	{
		name:  "takeover-drops-the-tail",
		file:  node + "confirm/majority.go",
		right: "hasPromised(id) && p.beats(best)",
		wrong: "hasPromised(id) && p.beats(best) && false",
		test:  "TestATakeoverFindsWhatWasConfirmedWithoutIt",
	},
	{
		name:  "no-fence",
		file:  node + "escrow/target.go",
		right: "o.Clock < h.Fence",
		wrong: "false",
		test:  "TestAnOfferThatComesAfterItsParcelIsForgottenIsTurnedAway",
	},
	{
		name:  "grab-ignores-the-holder",
		file:  "internal/portable/claim.go",
		right: "case !s.Holder.IsZero() && s.Holder != from:",
		wrong: "case false:",
		game:  "carry",
	},
	{
		name:  "source-keeps-its-copy",
		file:  node + "escrow/source.go",
		right: "if verdict == wire.ParcelRefused && e.IsJourney() {",
		wrong: "if e.IsJourney() {",
		game:  "carry",
	},
	{
		name:  "target-drops-the-traveller",
		file:  node + "escrow/journey.go",
		right: "d.Written = []*entity.Record{r}",
		wrong: "",
		game:  "carry",
	},
	{
		name:  "traveller-loses-its-receipts",
		file:  node + "escrow/journey.go",
		right: `r.Portable.Onward = ""`,
		wrong: `r.Portable.Onward, r.Receipts = "", nil`,
		game:  "carry",
	},
	{
		name:  "rider-sent-in-the-world",
		file:  node + "motionsync/riding.go",
		right: `if subject.Parent == "" || s.canDraw(f, subject.Parent) {`,
		wrong: `if subject.Parent == "" {`,
		game:  "carry",
	},
	{
		name:  "firm-on-an-unread-majority",
		file:  node + "state/lease.go",
		right: "return z.hasReadMajority() && !z.HasStaleLease(now)",
		wrong: "return !z.HasStaleLease(now)",
		test:  soundMajority,
		part:  "replica",
	},
	{
		name:  "firm-on-a-stale-lease",
		file:  node + "state/lease.go",
		right: "return z.hasReadMajority() && !z.HasStaleLease(now)",
		wrong: "return z.hasReadMajority()",
		test:  soundMajority,
		part:  "replica",
	},
	{
		name:  "firm-beside-a-firm-rival",
		file:  node + "state/lease.go",
		right: "if !z.Firm || z.HasFirmRival {",
		wrong: "if !z.Firm {",
		test:  "TestAFirmRivalPutsAHostInDoubtForAWhile",
		part:  "standing",
	},
	{
		name:  "releases-while-in-doubt",
		file:  node + "replica/host.go",
		right: "if j.writer.Firm {",
		wrong: "if j.Firm {",
		test:  "TestAHostInDoubtDoesNotReleaseWhatALeaverWasTiedTo",
		part:  "replica",
	},
	{
		name:  "referees-last-save-unread",
		file:  node + "saves/load.go",
		right: "case l.hadReferee:",
		wrong: "case false:",
		test:  "TestADedicatedZoneIsLoadedAgainWhenItLosesItsReferee",
		part:  "saves",
	},
	{
		name:  "takeover-awaits-the-backoff",
		file:  node + "saves/saves.go",
		right: "s.retryForTakeover(e.Zone)",
		wrong: "",
		test:  "TestATakeoverTriesAFailingStoreAgainAndWaitsBrieflyForIt",
		part:  "saves",
	},
	{
		name:  "roots-while-cut-off",
		file:  node + "standing/standing.go",
		right: "z.rootRoseAt = s.st.Now.Local",
		wrong: "",
		test:  "TestAHostWhoseRootRisesWritesNothingUntilItHasHeardAMajority",
		part:  "standing",
	},
	{
		name:  "begins-beside-a-rival",
		file:  node + "standing/standing.go",
		right: " && !s.beginsBesideARival(z)",
		wrong: "",
		test:  "TestANewHostWaitsForARivalWhoHasAnsweredItsTakeover",
		part:  "standing",
	},
}
