import TocsinReplication

/// A topic's escalation rule, checked and with its users found.
package struct Escalation: Equatable, Sendable, WireCodable {
    package struct Step: Equatable, Sendable, WireCodable {
        package let afterSeconds: Int64
        package let users: [UserID]

        package init(afterSeconds: Int64, users: [UserID]) {
            self.afterSeconds = afterSeconds
            self.users = users
        }

        package init(from reader: inout ByteReader) throws(WireError) {
            afterSeconds = min(try reader.number(), Int64(Escalation.secondsLimit))
            users = try reader.read()
        }

        package func write(to writer: inout ByteWriter) {
            writer.write(number: afterSeconds)
            writer.write(users)
        }
    }

    package static let stepLimit = 10
    package static let secondsLimit = 12 * 3600

    package let priority: Int
    package let steps: [Step]

    package init(priority: Int, steps: [Step]) {
        self.priority = priority
        self.steps = steps
    }

    package func step(of user: UserID) -> Int? { steps.firstIndex { $0.users.contains(user) } }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(priority: Int(try reader.byte()), steps: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(byte: UInt8(clamping: priority))
        writer.write(steps)
    }
}
