/// The candidate that was most likely meant by `word`, or nil when none is close.
package func nearest(to word: String, among candidates: [String]) -> String? {
    let ranked = candidates.map { (name: $0, distance: editDistance(word, $0)) }.sorted { $0.distance < $1.distance }
    if let best = ranked.first, best.distance <= max(2, word.count / 4) { return best.name }
    // Too much or too little was written, as in `data-dir` or `secret`.
    let parts = Set(word.split(separator: "-"))
    return ranked.first { !parts.isDisjoint(with: $0.name.split(separator: "-").filter { $0 != "file" }) }?.name
}

/// How many bytes must be inserted, removed or replaced to turn one text into the other.
private func editDistance(_ source: String, _ target: String) -> Int {
    var previous = Array(0...target.utf8.count)
    for sourceByte in source.utf8 {
        var row = [previous[0] + 1]
        for (column, targetByte) in target.utf8.enumerated() {
            let replacing = previous[column] + (sourceByte == targetByte ? 0 : 1)
            row.append(min(replacing, previous[column + 1] + 1, row[column] + 1))
        }
        previous = row
    }
    return previous[target.utf8.count]
}
