import FoundationEssentials

// The entry points of libFuzzer. Package.swift compiles this file only for fuzz.sh.

private let target: FuzzTarget = {
    let name = ProcessInfo.processInfo.environment["FUZZ_TARGET"]
    guard let target = FuzzTarget.all.first(where: { $0.name == name }) else {
        fatalError("FUZZ_TARGET must be one of \(FuzzTarget.all.map(\.name))")
    }
    return target
}()

@_cdecl("LLVMFuzzerInitialize")
public func writeSeeds(_: UnsafeRawPointer, _: UnsafeRawPointer) -> CInt {
    guard let corpus = ProcessInfo.processInfo.environment["FUZZ_CORPUS"] else { return 0 }
    for (index, seed) in target.seeds.enumerated() {
        guard FileManager.default.createFile(atPath: "\(corpus)/seed-\(index)", contents: Data(seed)) else {
            fatalError("cannot write to \(corpus)")
        }
    }
    return 0
}

@_cdecl("LLVMFuzzerTestOneInput")
public func testOneInput(_ start: UnsafePointer<UInt8>, _ count: Int) -> CInt {
    do {
        _ = try target.run(Array(UnsafeBufferPointer(start: start, count: count)))
    } catch {
        fatalError("\(error)")
    }
    return 0
}
