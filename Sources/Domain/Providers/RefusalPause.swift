import TocsinDelivery

/// Spares a provider that refuses this node's credentials from refusing them once for each device.
struct RefusalPause {
    static let length = Duration.seconds(10)

    private var refusal: (answer: ProviderAnswer, until: Duration)?

    mutating func refused(_ answer: ProviderAnswer, at uptime: Duration) {
        refusal = (answer, uptime + Self.length)
    }

    mutating func end() {
        refusal = nil
    }

    /// The answer to give without asking. After each pause, one caller gets nil and finds out for the rest.
    mutating func standingAnswer(at uptime: Duration) -> ProviderAnswer? {
        guard let (answer, until) = refusal else { return nil }
        guard uptime >= until else { return answer }
        refused(answer, at: uptime)
        return nil
    }
}
