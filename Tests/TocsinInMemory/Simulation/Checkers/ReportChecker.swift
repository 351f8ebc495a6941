/// Promise 7: a page never ends silently. If it reaches nobody, or runs out of time, its topic's manager is told.
struct ReportChecker {
    let ledger: Ledger

    /// Returns how many reports were owed.
    func check() throws(BrokenPromise) -> Int {
        let owed = ledger.lostPages.filter(\.notice.hasSucceeded)
        for (notice, manager) in owed {
            let wasTold = ledger.pushes.contains {
                let text = ": \(notice.body)"
                return $0.user == manager
                    && ($0.title.hasPrefix("Nobody") && $0.title.hasSuffix(text) || $0.sumsUp(text))
            }
            guard wasTold else { throw BrokenPromise(.report, "\(manager) was not told of \"\(notice.body)\"") }
        }
        return owed.count
    }
}
