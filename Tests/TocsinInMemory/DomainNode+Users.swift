import TocsinAccounts
import TocsinModel
import TocsinRecords

extension DomainNode {
    func makeUser(_ name: String, hasDevice: Bool) async throws -> Caller {
        _ = try await users.create(name: name, password: nil, by: self.operator, copies: CopyCount())
        let caller = Caller(actingFor: try users.find(name).id)
        if hasDevice {
            _ = try await devices.register(
                .apns, token: name, options: DeviceOptions(), knownID: nil, for: caller, copies: CopyCount())
        }
        return caller
    }
}
