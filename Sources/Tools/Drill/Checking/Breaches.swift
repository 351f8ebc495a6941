/// What a checker has found broken, in one sentence each.
struct Breaches: Equatable, Sendable {
    private(set) var all: [String] = []
    /// Those that a machine which stalls for some seconds can cause by itself, such as a late or a repeated push.
    private(set) var timed: [String] = []

    mutating func add(_ sentence: String, restsOnTiming: Bool = false) {
        all.append(sentence)
        if restsOnTiming { timed.append(sentence) }
    }
}
