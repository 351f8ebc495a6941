import Synchronization

#if DEBUG
    private let areInvariantsChecked = Atomic(true)
#else
    private let areInvariantsChecked = Atomic(false)
#endif

/// Makes a release build check invariants from now on, as a debug build always does. The simulator calls this.
package func enableInvariantChecks() {
    areInvariantsChecked.store(true, ordering: .relaxed)
}

/// Stops the process if one of the engine's own rules is broken. A released server does not evaluate the condition.
///
/// A rule must hold whatever a client, a peer or a damaged disk supplies, so that only a bug can break it. Input is
/// checked with `guard` or by throwing.
package func invariant(
    _ condition: @autoclosure () -> Bool, _ rule: StaticString, file: StaticString = #fileID, line: UInt = #line
) {
    guard areInvariantsChecked.load(ordering: .relaxed), !condition() else { return }
    fatalError("Broken invariant: \(rule)", file: file, line: line)
}
