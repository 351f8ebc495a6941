import TocsinAccounts
import TocsinEventLoop
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Hands changes to readers that have caught up, as they are committed.
///
/// A reader has no task and no call of its own. It follows one `Tail` for each source of its view, and is given what
/// `Feed` would give it. Whatever would take a read for one user, such as a change to a topic or to a membership, lets
/// the reader go instead. It then pulls from `Feed`, and follows again.
@CoreActor
package final class LiveFeed {
    /// The records that all tails remember for followers who come a little late.
    static let recentByteLimit = 16 << 20
    static let recentAgeLimit = Duration.seconds(10)
    /// What a remembered page costs besides its records.
    static let pageOverhead = 1024

    private struct Remembered {
        let page: TailPage
        let byteCount: Int
        let readAt: Duration
    }

    private let records: Records
    private let views: FeedViews
    /// Each has a query under way. One that has no followers when its answer comes is closed.
    private var tails: [UserID: Tail] = [:]
    private var followers: [UserID: Followers] = [:]
    /// The oldest is first.
    private var recent: [Remembered] = []
    private var recentByteCount = 0

    package init(records: Records, views: FeedViews, sharing: Sharing) {
        self.records = records
        self.views = views
        sharing.userChanges.add { user in
            for follower in self.followers[user]?.all ?? [] { self.letGo(follower, mustPull: true) }
        }
    }

    /// How many owners' records are being read for followers.
    package var tailCount: Int { tails.count }

    /// Returns nil if the reader must pull first. The reader may be given pages, or be let go, before this returns.
    ///
    /// - Parameter isCaughtUp: The position has just come from `Feed`, which had no more. Only then is a tail started
    ///   there, so that no tail has a long way to go.
    package func follow(
        from start: FeedPosition, for caller: Caller, isCaughtUp: Bool, withRepeats: Bool, reader: any LiveReader
    ) -> Follower? {
        let view = views.view(of: caller)
        guard (try? caller.require(.read)) != nil, start.viewDigest == view.digest,
            start.directory.digest == view.topics.digest, !start.places.contains(where: \.isAtStart)
        else { return nil }
        var found: [Tail?] = []
        for (source, place) in zip(view.sources, start.places) {
            guard source.items?.isEmpty != true else {
                found.append(nil)
                continue
            }
            guard let tail = tail(of: source, at: place, mayStart: isCaughtUp, withRepeats: withRepeats),
                place.heads.covers(tail.floor)
            else { return nil }
            found.append(tail)
        }
        var position = start
        position.change(to: view)
        let follower = Follower(of: view, at: position, withRepeats: withRepeats, reader: reader)
        followers[view.user, default: Followers()].add(follower)
        for (index, tail) in found.enumerated() {
            if let tail { offerRecentPages(of: tail, after: start.places[index].heads, to: follower) }
            guard follower.isActive else { break }
            follower.tails.append(tail)
            tail?.add(follower, of: view.sources[index])
        }
        return follower
    }

    /// Ends a follower without a word to its reader.
    package func remove(_ follower: Follower) {
        guard follower.reader.take() != nil else { return }
        for (source, tail) in zip(follower.view.sources, follower.tails) { tail?.noteEnd(ofFollowerOf: source) }
        follower.tails = []
        followers.noteEnd(under: follower.view.user)
    }

    package func letGo(_ follower: Follower, mustPull: Bool) {
        guard let reader = follower.reader else { return }
        let position = follower.currentPosition()
        remove(follower)
        reader.wasLetGo(at: position, mustPull: mustPull)
    }

    /// Takes tails back, so that a reader whom pulling brings no further can follow them. A tail may have passed writes
    /// that only a dead replica has.
    package func rewind(to position: FeedPosition) {
        for (source, place) in zip(position.view?.sources ?? [], position.places) {
            guard let tail = tails[source.owner], !place.isAtStart, !place.heads.covers(tail.heads) else { continue }
            for follower in tail.allFollowers { letGo(follower, mustPull: false) }
            tail.restart(at: tail.heads.intersection(place.heads))
            ask(for: tail)
        }
    }

    private func tail(of source: FeedView.Source, at place: SourcePosition, mayStart: Bool, withRepeats: Bool) -> Tail?
    {
        if let tail = tails[source.owner] {
            if tail.widen(for: source, withRepeats: withRepeats) { ask(for: tail) }
            return tail
        }
        guard mayStart else { return nil }
        let tail = Tail(of: source, at: place, withRepeats: withRepeats)
        tails[source.owner] = tail
        ask(for: tail)
        return tail
    }

    private func ask(for tail: Tail) {
        tail.round += 1
        records.whenChanged(tail.query) { [round = tail.round] log in
            if tail.round == round { self.answerArrived(log, for: tail) }
        }
    }

    private func answerArrived(_ log: LogPage?, for tail: Tail) {
        // A pull tells each follower whether a gap, or the loss of the replicas, concerns it.
        guard let log, !log.hasGap, tail.hasFollowers else { return close(tail) }
        guard tail.withRepeats, Ringing.isNeeded(for: log.entries) else {
            return deliver(TailPage(log, of: tail.owner, ringing: nil), from: tail)
        }
        CoreActor.spawn { [self, round = tail.round] in
            let ringing = await Ringing(of: log.entries, in: records)
            if tail.round == round { deliver(TailPage(log, of: tail.owner, ringing: ringing), from: tail) }
        }
    }

    private func deliver(_ page: TailPage, from tail: Tail) {
        if !page.scopes.isEmpty {
            for scope in page.scopes + [tail.owner.scope] {
                for follower in tail.followers(of: scope) { offer(page, to: follower) }
            }
            page.forgetParts()
            tail.remember(page)
            let byteCount = page.log.byteCount + Self.pageOverhead
            recent.append(Remembered(page: page, byteCount: byteCount, readAt: records.uptime))
            recentByteCount += byteCount
        }
        tail.advance(past: page.log)
        ask(for: tail)
        forgetOldPages()
    }

    private func offerRecentPages(of tail: Tail, after heads: Heads, to follower: Follower) {
        let lastSeen = tail.recent.lastIndex { heads.covers($0.log.through) }
        for page in tail.recent.dropFirst(lastSeen.map { $0 + 1 } ?? 0) where follower.isActive {
            offer(page, to: follower)
            page.forgetParts()
        }
    }

    private func offer(_ page: TailPage, to follower: Follower) {
        switch follower.offer(page) {
        case .done: break
        case .refused: letGo(follower, mustPull: false)
        case .needsPull: letGo(follower, mustPull: true)
        }
    }

    private func close(_ tail: Tail) {
        tails[tail.owner] = nil
        for follower in tail.allFollowers { letGo(follower, mustPull: true) }
        guard tails.isEmpty else { return }
        recent = []
        recentByteCount = 0
    }

    /// Once a limit is passed it forgets a quarter more than it must, so that it seldom has to.
    private func forgetOldPages() {
        guard let oldest = recent.first else { return }
        let now = records.uptime
        guard recentByteCount > Self.recentByteLimit || now - oldest.readAt > Self.recentAgeLimit else { return }
        var count = 0
        for old in recent {
            guard recentByteCount > Self.recentByteLimit / 4 * 3 || now - old.readAt > Self.recentAgeLimit / 4 * 3
            else {
                break
            }
            tails[old.page.owner]?.forget(old.page)
            recentByteCount -= old.byteCount
            count += 1
        }
        recent.removeFirst(count)
    }
}
