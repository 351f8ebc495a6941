extension [UInt8] {
    /// Keeps bytes that are only on loan, such as those of a read.
    package mutating func append(copying bytes: Span<UInt8>) {
        bytes.withUnsafeBufferPointer { append(contentsOf: $0) }
    }
}
