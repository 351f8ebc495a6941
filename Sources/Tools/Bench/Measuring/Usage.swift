import FoundationEssentials
import Glibc
import TocsinHarness

/// The CPU time and the memory of some processes at one moment, as Linux tells them under `/proc`.
struct Usage {
    private struct Thread {
        var name: String
        var cpuTime: Nanoseconds
    }

    private(set) var residentBytes = 0
    /// The sum of the most memory that each process has held since it started.
    private(set) var peakResidentBytes = 0
    private var threads: [String: Thread] = [:]

    /// A process that has ended counts for nothing.
    init(of processes: [Int32]) {
        for process in processes {
            let status = Self.words(of: "/proc/\(process)/status")
            func bytes(_ field: String) -> Int {
                (status.drop { $0 != field }.dropFirst().first.flatMap { Int($0) } ?? 0) * 1_024
            }
            residentBytes += bytes("VmRSS:")
            peakResidentBytes += bytes("VmHWM:")
            for id in (try? FileManager.default.contentsOfDirectory(atPath: "/proc/\(process)/task")) ?? [] {
                let folder = "/proc/\(process)/task/\(id)"
                guard let time = Self.words(of: folder + "/schedstat").first.flatMap({ Int($0) }) else { continue }
                threads[id] = Thread(name: Self.words(of: folder + "/comm").joined(separator: " "), cpuTime: time)
            }
        }
    }

    /// Returns the CPU time used since `earlier`, added up for each name of a thread.
    func cpuTimes(since earlier: Usage) -> [String: Nanoseconds] {
        threads.reduce(into: [:]) { times, thread in
            times[thread.value.name, default: 0] += thread.value.cpuTime - (earlier.threads[thread.key]?.cpuTime ?? 0)
        }
    }

    private static func words(of path: String) -> [String] {
        ProcFiles.contents(of: path).split { $0 <= UInt8(ascii: " ") }.map { String(decoding: $0, as: UTF8.self) }
    }
}
