import TocsinCrypto
import TocsinDelivery
import TocsinDispatch
import TocsinEventLoop
import TocsinHTTP2
import TocsinNghttp2

/// Apple's sandbox or its production service. A key can be good in one and not in the other, so they share no state.
@CoreActor
final class APNsEnvironment {
    /// Leaves the client the second by which it may overrun its deadline, and one to spare.
    static let timeout = DispatchLimits.sendTimeout - .seconds(2)

    private let server: HostPort
    private let context: ClientTLSContext
    private let credentials: APNsCredentials
    private let time: () -> Int64
    private var tokens = APNsTokens()
    private var pause = RefusalPause()
    private var disabling = DisablingGuard()
    /// The answer for the pushes that were withdrawn when the last pause began.
    private var lastRefusal: ProviderAnswer?

    private lazy var client = HTTP2Client(
        server: server, context: context, headers: [HeaderField("apns-topic", credentials.topic)]
    ) { [self] connection in
        try tokens.token(for: connection, at: SystemClock.monotonic) { try credentials.sign(atMilliseconds: time()) }
    }

    init(server: HostPort, context: ClientTLSContext, credentials: APNsCredentials, time: @escaping () -> Int64) {
        self.server = server
        self.context = context
        self.credentials = credentials
        self.time = time
    }

    @inline(__always)
    func send(_ request: HTTP2Request, toDevice device: String) async -> ProviderAnswer {
        let now = SystemClock.monotonic
        if let standing = pause.standingAnswer(at: now) { return standing }
        do {
            let deadline = now + Self.timeout
            var reaction = react(to: try await client.send(request, deadline: deadline))
            if reaction.steps.contains(.resendOnce) {
                reaction = react(to: try await client.send(request, deadline: deadline))
            }
            return settle(reaction, forDevice: device)
        } catch {
            if error == .withdrawn, let lastRefusal { return lastRefusal }
            if case .turnedAway(let data) = error, let reaction = APNsReaction.to(goAwayData: data) {
                return settle(reaction, forDevice: device)
            }
            return ProviderAnswer(.unreachable, "APNs gave no answer: \(error).")
        }
    }

    /// Apple's answer as it is: it starts no pause, and counts for no device.
    func probe(_ request: HTTP2Request) async -> ProviderAnswer {
        do {
            return react(to: try await client.send(request, deadline: SystemClock.monotonic + Self.timeout)).answer
        } catch {
            if case .turnedAway(let data) = error, let reaction = APNsReaction.to(goAwayData: data) {
                return reaction.answer
            }
            return ProviderAnswer(.unreachable, "APNs gave no answer: \(error).")
        }
    }

    private func react(to answer: HTTP2Client.Answer) -> APNsReaction {
        let response = answer.response
        let reaction = APNsReaction.to(
            status: response.status, body: response.body,
            retryAfter: response.retryAfter.flatMap { RetryAfter.parse($0, now: time()) })
        if reaction.steps.contains(.reconnect) { client.replace(answer.connection) }
        if reaction.steps.contains(.signAnew) { tokens.discard(heldBy: answer.connection) }
        return reaction
    }

    private func settle(_ reaction: APNsReaction, forDevice device: String) -> ProviderAnswer {
        let answer = reaction.answer
        guard !reaction.steps.contains(.pause) else {
            pause.refused(answer, at: SystemClock.monotonic)
            lastRefusal = answer
            client.withdrawWaiting()
            return answer
        }
        pause.end()
        if answer.verdict == .accepted { disabling.accepted() }
        guard reaction.steps.contains(.doubt), !disabling.mayDisable(device) else { return answer }
        return ProviderAnswer(.misconfigured, answer.text + " The device is kept, since few pushes are being accepted.")
    }
}
