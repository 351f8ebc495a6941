/// Keeps a wrong setting from disabling devices wholesale.
///
/// Some refusals blame the device, yet would come for every device if the server had another app's credentials. They
/// are believed only while the provider has lately accepted at least as many pushes as it has refused devices.
struct DisablingGuard {
    static let rememberedAnswerLimit = 40

    private enum Answer: Equatable {
        case accepted
        case refused(device: String)
    }

    private var answers: [Answer] = []

    mutating func accepted() {
        remember(.accepted)
    }

    /// Notes such a refusal. A device counts once, however often it is tried.
    mutating func mayDisable(_ device: String) -> Bool {
        answers.removeAll { $0 == .refused(device: device) }
        remember(.refused(device: device))
        return 2 * answers.count { $0 == .accepted } >= answers.count
    }

    private mutating func remember(_ answer: Answer) {
        if answers.count == Self.rememberedAnswerLimit { answers.removeFirst() }
        answers.append(answer)
    }
}
