import TocsinReplication

/// A process's writes that have not been answered yet.
struct Writes {
    typealias Completion = (Node, _ succeeded: Bool) throws -> Void

    var lastID: WriteID = 0
    var local: [WriteID: (write: LocalWrite, completion: Completion)] = [:]
    var forwarded: [WriteID: (server: NodeName, completion: Completion)] = [:]
}

/// What the checkers need to know of a write that a replica was given.
struct LocalWrite {
    let write: Write
    let startedAt: Duration
    /// The replica said that it served the partition, and knew of no fault in its disk.
    let wasServing: Bool
}

extension Assurance {
    static let twoCopies = Assurance(copies: 2, awaitsAllReplicas: false)
    static let everywhere = Assurance(copies: 2, awaitsAllReplicas: true)
}

extension Node {
    private static let forwardingTimeout = Duration.seconds(3)

    /// Tries the partition's servers in order. A server that gave no answer may have stored the drafts all the same.
    func submit(_ write: Write, tried: [NodeName] = [], then finish: @escaping Writes.Completion = { _, _ in }) throws {
        guard let server = replica.servers(of: write.partition).first(where: { !tried.contains($0) }) else {
            try simulation.availability.foundNoServer(for: write, on: self)
            return try finish(self, false)
        }
        let completion: Writes.Completion = { node, succeeded in
            if succeeded {
                try finish(node, true)
            } else {
                try node.submit(write, tried: tried + [server], then: finish)
            }
        }
        if server == name { writeLocally(write, then: completion) } else { try forward(write, to: server, completion) }
    }

    private func writeLocally(_ write: Write, then completion: @escaping Writes.Completion) {
        writes.lastID += 1
        let wasServing = replica.holding(of: write.partition).canServe && replica.storeFailure == nil
        writes.local[writes.lastID] = (
            LocalWrite(write: write, startedAt: timeline.now, wasServing: wasServing), completion
        )
        handle(.writeRequested(writes.lastID, write))
    }

    func finishWrite(_ id: WriteID, _ result: Result<WriteReceipt, WriteRefusal>) throws {
        guard let (write, completion) = writes.local.removeValue(forKey: id) else {
            throw Violation(.driver, "\(name) answered a write twice")
        }
        try simulation.availability.answered(write, with: result, on: self)
        switch result {
        case .success(let receipt):
            simulation.hash(receipt.records.wireBytes)
            try simulation.durability.answered(write, with: receipt, on: self)
            try completion(self, true)
        case .failure(let refusal):
            simulation.note("\(name) refuses \(write.write.drafts.map(\.key.label)): \(refusal)")
            try completion(self, false)
        }
    }

    func failForwardedWrites(to server: NodeName) throws {
        for id in writes.forwarded.filter({ $0.value.server == server }).keys.sorted() {
            try finishForwarding(id, succeeded: false)
        }
    }

    private func forward(_ write: Write, to server: NodeName, _ completion: @escaping Writes.Completion) throws {
        writes.lastID += 1
        let id = writes.lastID
        let origin = name
        let incarnation = replica.incarnation
        writes.forwarded[id] = (server, completion)
        let request = Frame.call { server in
            for draft in write.drafts { server.replica.observe(draft.stamp, at: server.moment) }
            server.writeLocally(write) { server, succeeded in
                let answer = Frame.call { node in
                    if node.replica.incarnation == incarnation { try node.finishForwarding(id, succeeded: succeeded) }
                }
                _ = server.send(answer, to: origin)
            }
        }
        guard send(request, to: server) else { return try finishForwarding(id, succeeded: false) }
        timeline.after(Self.forwardingTimeout) { [self] in
            if writes.forwarded[id] != nil { try run { try $0.finishForwarding(id, succeeded: false) } }
        }
    }

    private func finishForwarding(_ id: WriteID, succeeded: Bool) throws {
        try writes.forwarded.removeValue(forKey: id)?.completion(self, succeeded)
    }
}
