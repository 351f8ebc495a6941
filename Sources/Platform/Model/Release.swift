package enum Release {
    /// The packages take theirs from `tocsin --version`.
    package static let version = "1.0.0"
}
