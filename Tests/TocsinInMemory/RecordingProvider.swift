import TocsinCluster
import TocsinDelivery
import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// A push provider that takes any token, and keeps what it is sent.
@CoreActor
package final class RecordingProvider: PushProvider {
    package struct Sent: Sendable {
        package let at: UnixMilliseconds
        package let push: Push

        package var alert: Alert? { if case .alert(let alert) = push.content { alert } else { nil } }
    }

    package private(set) var sent: [Sent] = []
    /// Decides how each push ends. Only accepted ones are kept.
    package var verdict: (Push) -> ProviderAnswer.Verdict = { _ in .accepted }
    private let clock: any NodeClock

    package init(clock: any NodeClock) { self.clock = clock }

    package func admit(token: String, options: DeviceOptions) -> DeviceOptions { options }
    package func checkSettings() -> ProviderAnswer { ProviderAnswer(.accepted, "It records pushes.") }

    package func send(_ push: Push) -> ProviderAnswer {
        let verdict = verdict(push)
        if verdict == .accepted { sent.append(Sent(at: clock.now.wallTime, push: push)) }
        return ProviderAnswer(verdict, "\(verdict)")
    }
}
