import TocsinReplication

/// Where the allowance of an owner who is over a limit counts from.
struct Overrun: FieldCodable {
    /// The least that the owner has kept since they went over a limit.
    var baseBytes = 0
    /// When they last drew on the allowance.
    var seenAt: UnixMilliseconds = 0
    /// What the server's own alarms have taken beyond the allowance for alerts.
    var alarmBytes = 0

    mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&baseBytes)
        try coder(&seenAt)
        try coder(&alarmBytes)
    }
}
