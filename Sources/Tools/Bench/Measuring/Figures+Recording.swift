import TocsinEventLoop

extension Figures {
    @CoreActor
    mutating func record(_ load: Load) {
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

    mutating func record(_ tracker: DeliveryTracker) {
        deliveries = Deliveries(lost: tracker.owed, repeated: tracker.repeated, reordered: tracker.reordered)
        if tracker.owed > 0 { faults.append("\(tracker.owed) deliveries of accepted messages never arrived.") }
        if tracker.repeated > 0 { faults.append("\(tracker.repeated) deliveries were repeats.") }
        if tracker.reordered > 0 { faults.append("\(tracker.reordered) deliveries were out of order.") }
    }
}
