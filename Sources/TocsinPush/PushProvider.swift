import TocsinDispatch
import TocsinEventLoop
import TocsinMessaging
import TocsinModel

/// One message on its way to one device.
package struct Push: Sendable {
    package let topic: TopicState
    package let message: StoredMessage
    package let device: Registration
}

package enum ProviderAnswer: Equatable, Sendable {
    case finished(SendOutcome)
    /// The device no longer exists, and is to be disabled. Its owner sees the reason.
    case deviceGone(reason: String)
}

/// Carries pushes to the devices of one platform.
@CoreActor
package protocol PushProvider {
    /// Throws for a token that this provider could never send to.
    func check(token: String) throws(Problem)

    /// Makes one attempt, and answers within `DispatchLimits.sendTimeout`.
    func send(_ push: Push) async -> ProviderAnswer
}
