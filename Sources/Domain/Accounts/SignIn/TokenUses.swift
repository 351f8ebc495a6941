import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// When each token was last used. A request only notes the time in memory, and those of many tokens are saved together.
@CoreActor
package final class TokenUses {
    /// A use is saved this soon, unless this node has saved one of the same token within `spacing`.
    static let saveDelay = Duration.seconds(60)
    static let spacing = Duration.seconds(3600)
    static let lifetime = Duration.seconds(400 * 86400)
    /// With this many tokens remembered, another's use is not noted until there is room.
    static let tokenLimit = 200_000
    static let writeRecordLimit = 200

    private final class Use {
        var time: UnixMilliseconds = 0
        var isSaved = false
        /// By the uptime. It is zero for one that has never been saved.
        var nextSave = Duration.zero
    }

    private let records: Records
    /// By the token's id. Each is forgotten once it has been saved, and has not been used for `spacing` since.
    private var uses: [String: Use] = [:]
    private var isSaving = false

    init(records: Records) { self.records = records }

    func note(_ id: String, at time: UnixMilliseconds) {
        guard let use = uses[id] ?? remember(id) else { return }
        use.time = time
        use.isSaved = false
    }

    /// The same tokens, each with its `lastUsedAt`.
    package func adding(to tokens: [Token]) async throws(Problem) -> [Token] {
        let saved = try await records.read(tokens.map { Kinds.tokenUse.key($0.id).address })
        return tokens.map { token in
            let times = [saved.stamp(of: Kinds.tokenUse.key(token.id))?.time, uses[token.id]?.time]
            var token = token
            token.lastUsedAt = times.compactMap(\.self).max().map(Timestamp.init(milliseconds:))
            return token
        }
    }

    private func remember(_ id: String) -> Use? {
        guard uses.count < Self.tokenLimit else { return nil }
        let use = Use()
        uses[id] = use
        if !isSaving {
            isSaving = true
            CoreActor.spawn { await self.saveUntilIdle() }
        }
        return use
    }

    private func saveUntilIdle() async {
        while !uses.isEmpty {
            await records.sleep(for: Self.saveDelay)
            let now = records.uptime
            let due = await Array(uses.keys).compactMapYielding { id -> String? in
                guard let use = uses[id], use.nextSave <= now else { return nil }
                if use.isSaved { uses[id] = nil }
                return use.isSaved ? nil : id
            }
            for start in stride(from: 0, to: due.count, by: Self.writeRecordLimit) {
                await save(due[start...].prefix(Self.writeRecordLimit).sorted())
            }
        }
        isSaving = false
    }

    /// A record's stamp is the time of the use, so the latest at any node wins. What fails is tried again.
    private func save(_ ids: [String]) async {
        let times = ids.map { (id: $0, time: uses[$0]?.time ?? 0) }
        let writes = times.map { id, time in
            Kinds.tokenUse.key(id).write((), at: Stamp(time: time), expiry: time + Self.lifetime.milliseconds)
        }
        guard (try? await records.write(writes, by: .system)) != nil else { return }
        for (id, time) in times {
            guard let use = uses[id] else { continue }
            use.isSaved = use.time == time
            use.nextSave = records.uptime + Self.spacing
        }
    }
}
