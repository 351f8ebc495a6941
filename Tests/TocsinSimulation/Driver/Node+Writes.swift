import TocsinDispatch
import TocsinReplication

/// A process's writes that have not been answered yet.
struct Writes {
    /// The receipt is nil when the write failed, or its answer did not come.
    typealias Completion = (Node, WriteReceipt?) throws -> Void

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
    /// The server's limit for a call.
    private static let forwardingTimeout = Duration.seconds(5)

    /// Writes a progress record as `DispatchDriver` does.
    func saveProgress(_ value: [UInt8], as key: RecordKey, after earlier: ProgressSave? = nil) throws {
        var save = earlier ?? ProgressSave(of: key.scope)
        let assurance = save.startAttempt(replica: replica, at: moment.uptime)
        let draft = Draft(key: key, stamp: replica.nextStamp(at: moment), value: value)
        simulation.note("\(name) saves \(key.scope.label)")
        try submit(Write(partition: key.scope.shard, drafts: [draft], assurance: assurance)) { [save] node, receipt in
            if let receipt, save.needsAnotherAttempt(after: receipt, replica: node.replica, at: node.moment.uptime) {
                return try node.saveProgress(value, as: key, after: save)
            }
            node.dispatch(.progressSaved(topic: key.scope, succeeded: receipt != nil))
        }
    }

    /// Tries the partition's servers in order. A server that gave no answer may have stored the drafts all the same.
    func submit(_ write: Write, tried: [NodeName] = [], then finish: @escaping Writes.Completion = { _, _ in }) throws {
        guard let server = replica.nextServer(of: write.partition, after: tried) else {
            try simulation.availability.foundNoServer(for: write, on: self)
            return try finish(self, nil)
        }
        let completion: Writes.Completion = { node, receipt in
            if let receipt {
                try finish(node, receipt)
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
            try completion(self, receipt)
        case .failure(let refusal):
            simulation.note("\(name) refuses \(write.write.drafts.map(\.key.label)): \(refusal)")
            try completion(self, nil)
        }
    }

    func failForwardedWrites(to server: NodeName) throws {
        for id in writes.forwarded.filter({ $0.value.server == server }).keys.sorted() {
            try finishForwarding(id, with: nil)
        }
    }

    private func forward(_ write: Write, to server: NodeName, _ completion: @escaping Writes.Completion) throws {
        writes.lastID += 1
        let id = writes.lastID
        writes.forwarded[id] = (server, completion)
        guard let peer = simulation.machine(named: server), let connection = links[peer.index]?.connection else {
            return try finishForwarding(id, with: nil)
        }
        // As in the server, the answer goes back on the call's own connection, with a stamp that the caller follows.
        let answer: Writes.Completion = { server, receipt in
            guard server.links[self.machine.index]?.connection === connection else { return }
            let stamp = receipt == nil ? nil : server.replica.nextStamp(at: server.moment)
            let reply = Frame.call { node in
                if let stamp { node.replica.observe(stamp, at: node.moment) }
                try node.finishForwarding(id, with: receipt)
            }
            _ = server.send(reply, to: self.name)
        }
        let request = Frame.call { server in
            guard server.replica.holding(of: write.partition).canServe else { return try answer(server, nil) }
            server.writeLocally(write, then: answer)
        }
        _ = send(request, to: server)
        timeline.after(Self.forwardingTimeout) { [self] in
            if writes.forwarded[id] != nil { try run { try $0.finishForwarding(id, with: nil) } }
        }
    }

    private func finishForwarding(_ id: WriteID, with receipt: WriteReceipt?) throws {
        try writes.forwarded.removeValue(forKey: id)?.completion(self, receipt)
    }
}
