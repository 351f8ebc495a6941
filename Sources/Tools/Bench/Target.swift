import TocsinEventLoop
import TocsinHarness

/// The servers under test.
@CoreActor
package struct Target {
    package enum Credential {
        /// The test makes users of its own.
        case `operator`(String)
        /// The test acts as one user, or as nobody.
        case user(String?)
    }

    let endpoints: [Endpoint]
    let credential: Credential
    /// The process ids of the servers that run on this machine.
    let processes: [Int32]

    package init(endpoints: [Endpoint], credential: Credential, processes: [Int32]) {
        self.endpoints = endpoints
        self.credential = credential
        self.processes = processes
    }

    func clients(token: String?) -> [APIClient] {
        endpoints.map { APIClient(url: "http://\($0.name)", token: token) }
    }
}
