import TocsinEventLoop

extension Sequence {
    /// Like `compactMap`, for lists so long that other requests must be let in between their elements.
    @CoreActor package func compactMapYielding<Value>(_ transform: @CoreActor (Element) -> Value?) async -> [Value] {
        let elementsPerTurn = 100
        var values: [Value] = []
        for (index, element) in enumerated() {
            if index > 0, index.isMultiple(of: elementsPerTurn) { await CoreActor.giveWay() }
            if let value = transform(element) { values.append(value) }
        }
        return values
    }
}
