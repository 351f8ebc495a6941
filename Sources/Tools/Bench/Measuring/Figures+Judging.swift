import TocsinEventLoop

extension Figures {
    @CoreActor
    mutating func judge(_ load: Load) {
        publishes = Publishes(
            accepted: load.accepted, refused: load.refused, errors: load.errors, unsent: load.unsent,
            longestStallMilliseconds: load.longestStall.inMilliseconds)
        if let cause = load.firstError {
            faults.append("\(load.errors) publishes failed. The first: \(cause)")
        } else if load.accepted == 0 {
            faults.append("No publish was accepted.")
        }
        if load.unsent * 100 > load.sent {
            warnings.append("The rate was not reached: \(load.unsent) publishes found no free connection in time.")
        }
    }

    mutating func judge(_ ledger: Ledger) {
        deliveries = Deliveries(lost: ledger.owed, repeated: ledger.repeated, reordered: ledger.reordered)
        if ledger.owed > 0 { faults.append("\(ledger.owed) deliveries of accepted messages never arrived.") }
        if ledger.repeated > 0 { faults.append("\(ledger.repeated) deliveries were repeats.") }
        if ledger.reordered > 0 { faults.append("\(ledger.reordered) deliveries were out of order.") }
    }
}
