import TocsinKit

/// The status of a command that fails. The values of `unreachable` and `unauthorized` come from sysexits.h.
enum ExitStatus: Int32 {
    case failure = 1
    case usage = 2
    case unreachable = 75
    case unauthorized = 77

    init(of error: any Error) {
        let clientError = (error as? Problem).map(TocsinError.init) ?? error as? TocsinError
        switch clientError?.kind {
        case .unreachable: self = .unreachable
        case .unauthorized, .signedOut: self = .unauthorized
        case .refused, .invalid, .storage, nil: self = (error as? CommandError)?.status ?? .failure
        }
    }
}

/// Ends the process with a status, for a command that has already said all that there is to say.
struct SilentExit: Error {
    let status: Int32

    init(status: Int32) { self.status = status }

    init(_ status: ExitStatus) { self.status = status.rawValue }
}

/// A mistake in how a command was called, or something that keeps it from going on.
struct CommandError: Error, CustomStringConvertible {
    let description: String
    let status: ExitStatus

    init(_ description: String, status: ExitStatus = .failure) {
        self.description = description
        self.status = status
    }

    static func usage(_ description: String) -> CommandError { CommandError(description, status: .usage) }
}
