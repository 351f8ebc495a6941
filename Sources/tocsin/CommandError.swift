import TocsinKit

/// How a command ends. The last two are those of sysexits.h.
enum ExitStatus: Int32 {
    case failure = 1
    case usage = 2
    case unreachable = 75
    case unauthorized = 77

    init(of error: any Error) {
        switch ((error as? Problem).map(TocsinError.init) ?? error as? TocsinError)?.kind {
        case .unreachable: self = .unreachable
        case .unauthorized, .signedOut: self = .unauthorized
        case .refused, .invalid, .storage, nil: self = (error as? CommandError)?.status ?? .failure
        }
    }
}

/// A mistake in how a command was called, or something that keeps it from going on.
struct CommandError: Error, CustomStringConvertible {
    let description: String
    let status: ExitStatus

    init(_ description: String, status: ExitStatus = .failure) {
        (self.description, self.status) = (description, status)
    }

    static func usage(_ description: String) -> CommandError { CommandError(description, status: .usage) }
}
