import TocsinReplication

/// Decides how one message reaches one device: not at all, later, silently or visibly.
///
/// It keeps no state. Everything that it asks about is in replicated records, so a new owner goes on from the same rung.
package enum Ladder {
    /// How long a device on a live stream has to send its receipt.
    package static let streamGrace = Duration.seconds(2)
    /// How long a woken app has to sync.
    package static let wakeGrace = Duration.seconds(30)
    /// A background push also serves the messages that follow this soon, so that a burst does not spend the budget.
    package static let wakeReach = Duration.seconds(2)
    /// Apple asks for no more background pushes than this in each period.
    package static let wakeBudget = 3
    package static let wakePeriod = Duration.seconds(3600)
    /// From this priority up, a message is pushed visibly and at once.
    package static let urgentPriority = 4
    /// This priority passes quiet hours.
    package static let topPriority = 5

    package struct Message: Equatable, Sendable {
        package var priority: Int
        package var time: UnixMilliseconds
        /// It repeats a page that nobody has acknowledged. Having it on the device is then not enough.
        package var isRepeat: Bool
        /// False when an urgent message of the same incident waits behind it.
        package var mayWait: Bool

        package init(priority: Int, time: UnixMilliseconds, isRepeat: Bool = false, mayWait: Bool = true) {
            self.priority = priority
            self.time = time
            self.isRepeat = isRepeat
            self.mayWait = mayWait
        }
    }

    package struct Device: Equatable, Sendable {
        package var isInQuietHours = false
        /// A receipt of the device's covers the message.
        package var hasReceived = false
        package var isStreaming = false
        package var isSilentFirst = false
        /// When it was sent background pushes, within the last period at least.
        package var wakes: [UnixMilliseconds] = []
        package var lastReceipt: UnixMilliseconds?
        /// When it last let a background push go unanswered.
        package var lastMissedWake: UnixMilliseconds?

        package init() {}

        /// It has sent no receipt since it last missed a background push.
        package var isUnreachable: Bool {
            guard let lastMissedWake else { return false }
            return lastMissedWake > (lastReceipt ?? .min)
        }

        package func canBeWoken(at now: UnixMilliseconds) -> Bool {
            !isUnreachable && wakes.count { $0 > now - wakePeriod.milliseconds } < wakeBudget
        }
    }

    package enum Step: Equatable, Sendable {
        case skipForQuietHours
        case skipForReceipt
        /// Ask again after this long, or when a receipt comes.
        case wait(Duration)
        /// Send a background push, note its time, and ask again.
        case wake
        case alert
        /// Push visibly, and count the device as unreachable until its next receipt.
        case alertAfterMissedWake
    }

    package static func step(for message: Message, to device: Device, at now: UnixMilliseconds) -> Step {
        if device.isInQuietHours, message.priority < topPriority { return .skipForQuietHours }
        if message.priority >= urgentPriority || message.isRepeat { return .alert }
        if device.hasReceived { return .skipForReceipt }
        // A message from the future has a wrong clock behind it, and must not wait for that time to come.
        guard message.mayWait, message.time <= now + streamGrace.milliseconds else { return .alert }
        let wake = device.wakes.filter {
            $0 >= message.time - wakeReach.milliseconds && $0 <= now + wakeReach.milliseconds
        }.min()
        if device.isSilentFirst, !device.isUnreachable, let wake {
            if let wait = wait(until: wake + wakeGrace.milliseconds, at: now) { return wait }
            if let lastReceipt = device.lastReceipt, lastReceipt >= wake { return .alert }
            return .alertAfterMissedWake
        }
        if device.isStreaming { return wait(until: message.time + streamGrace.milliseconds, at: now) ?? .alert }
        return device.isSilentFirst && device.canBeWoken(at: now) ? .wake : .alert
    }

    /// Whether to wake a device so that it withdraws a notification that was read on another.
    package static func wakesForReadMark(_ device: Device, at now: UnixMilliseconds) -> Bool {
        !device.isStreaming && device.canBeWoken(at: now)
    }

    private static func wait(until end: UnixMilliseconds, at now: UnixMilliseconds) -> Step? {
        now < end ? .wait(.milliseconds(end - now)) : nil
    }
}
