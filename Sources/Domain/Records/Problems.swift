import TocsinCluster
import TocsinModel
import TocsinUnicode

extension Problem {
    package static func forbidden(_ detail: String) -> Problem {
        Problem(status: 403, code: "forbidden", detail: detail)
    }

    /// Also for what the caller may not see, so that the answer does not tell whether it exists.
    package static func notFound(_ what: String, _ reference: String, cure: String = "") -> Problem {
        let detail = "There is no \(what) \"\(reference.cut(toByteCount: 200))\". \(cure)"
        return Problem(status: 404, code: "\(what)_not_found", detail: detail.withoutOuterSpaces)
    }

    package static func quota(_ what: String, limit: Int) -> Problem {
        Problem(status: 403, code: "quota_exceeded", detail: "A user may have \(limit) \(what). Delete some first.")
    }

    package static func teamQuota(_ what: String, limit: Int) -> Problem {
        Problem(status: 403, code: "quota_exceeded", detail: "A team may have \(limit) \(what). Delete some first.")
    }

    package static let overloaded = Problem(
        status: 503, code: "overloaded", detail: "The node is overloaded. Try again shortly.")

    package static let unavailableCode = "replicas_unreachable"

    package static let storageLowCode = "storage_low"
    static let tooFewCopiesCode = "too_few_copies"

    /// Whether a write was refused for a quota or a disk that is short of room.
    package var isLackOfRoom: Bool { code == "quota_exceeded" || code == Self.storageLowCode }

    package init(_ error: ClusterError) {
        switch error {
        case .unavailable:
            self.init(
                status: 503, code: Self.unavailableCode,
                detail: "No node that holds this data can be reached. Try again shortly.")
        case .overloaded:
            self = .overloaded
        case .overQuota(let detail):
            self.init(status: 403, code: "quota_exceeded", detail: detail)
        case .shortOfRoom(let detail):
            self.init(status: 503, code: Self.storageLowCode, detail: detail)
        case .storeFailing(let reason):
            self.init(
                status: 503, code: "storage_failing",
                detail: "The disk is full or failing (\(reason)), and no other replica can be reached. Free some space."
            )
        }
    }
}
