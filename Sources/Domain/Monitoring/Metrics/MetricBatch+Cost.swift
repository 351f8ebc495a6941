extension MetricBatch {
    /// What a summary, its entry in a record and its series take, besides their names.
    private static let summaryOverhead = 500

    /// About the most memory that a batch of this text takes until it has been stored.
    ///
    /// Five bytes of text can make a summary, and each summary's entry repeats the measurement and tags of its line. So
    /// the cost can be hundreds of times the text's size.
    static func cost(of text: [UInt8]) -> Int {
        var valueCount = 0
        var longestName = 0
        // Nil once the line's measurement and tags have ended.
        var nameLength: Int? = 0
        var previous = UInt8.lineFeed
        for byte in text {
            if byte == UInt8(ascii: "=") { valueCount += 1 }
            if byte == .lineFeed {
                nameLength = 0
            } else if let length = nameLength, byte != .space || previous == UInt8(ascii: "\\") {
                nameLength = length + 1
                longestName = max(longestName, length + 1)
            } else if nameLength != 0 {
                nameLength = nil
            }
            previous = byte
        }
        let summaryCost = summaryOverhead + 2 * min(longestName, MetricLimits.seriesBytes)
        return 3 * text.count + min(valueCount, MetricLimits.summaryCount) * summaryCost
    }
}
