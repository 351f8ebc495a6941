import TocsinModel

extension String {
    /// This path with a query of those parameters that have a value.
    func adding(query: KeyValuePairs<String, String?>) -> String {
        let pairs = query.compactMap { name, value in value.map { "\(name)=\($0.percentEncoded())" } }
        return pairs.isEmpty ? self : self + "?" + pairs.joined(separator: "&")
    }
}
