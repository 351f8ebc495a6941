extension HostTimeZone {
    /// When the zone's clocks come to a reading. Both are in seconds since 1970, the reading as if it were in UTC.
    ///
    /// A reading that is shown twice means the first time, and one that is skipped means the moment of the change. So a
    /// later reading never has an earlier instant.
    package func instant(ofReading reading: Int64) -> Int64 {
        let before = offset(at: reading - 86_400)
        let after = offset(at: reading + 86_400)
        if before == after || offset(at: reading - before) == before { return reading - before }
        if offset(at: reading - after) == after { return reading - after }
        var early = reading - after
        var change = reading - before
        while change - early > 1 {
            let middle = (early + change) / 2
            if offset(at: middle) == before { early = middle } else { change = middle }
        }
        return change
    }
}
