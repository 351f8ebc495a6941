/// One field of a measurement over time, for one combination of the tags that were grouped by.
public struct Series: Codable, Equatable, Sendable {
    /// The values of one window. The four statistics are of its numbers, and nil if it has none.
    public struct Point: Codable, Equatable, Sendable {
        /// When the window begins.
        public var time: Timestamp
        public var count: Int
        public var mean: Double?
        public var min: Double?
        public var max: Double?
        /// By nearest rank, to within 0.4%.
        public var p95: Double?
        /// How often each string or boolean came. When there are too many different ones, these add up to less.
        public var counts: [String: Int]?

        public init(time: Timestamp, count: Int) {
            self.time = time
            self.count = count
        }
    }

    /// A tag that the points lacked has an empty value.
    public var tags: [String: String]
    /// In order of time. A window without values is left out.
    public var points: [Point]

    public init(tags: [String: String], points: [Point]) {
        self.tags = tags
        self.points = points
    }
}

/// What a user has lately written under one measurement's name.
public struct MeasurementOutline: Codable, Equatable, Sendable {
    public var name: String
    public var fields: [String]
    public var tags: [String]
    public var seriesCount: Int

    public init(name: String, fields: [String], tags: [String], seriesCount: Int) {
        self.name = name
        self.fields = fields
        self.tags = tags
        self.seriesCount = seriesCount
    }
}
