import TocsinSimulation

struct Options {
    struct Mistake: Error, CustomStringConvertible {
        let description: String
    }

    static let usage = """
        Usage: tocsin-simulator [--seeds N] [--first N] [--max-nodes N] [--max-failures N]
               tocsin-simulator --seed N [--trace] [--max-nodes N]
               tocsin-simulator --paging [--seeds N] [--first N] [--max-failures N]
               tocsin-simulator --paging --seed N [--trace]
               tocsin-simulator --gossip

          --seeds N          Run N seeds (default 100).
          --first N          Start at seed N (default 1).
          --seed N           Run seed N alone.
          --trace            Print every step.
          --max-nodes N      Keep clusters to N members, from 1 to \(Simulation.nodeLimit) (default \(Simulation.nodeLimit)).
          --max-failures N   Stop after N seeds have failed (default 1).
          --paging           Run whole nodes, and check access, paging and the feed.
          --gossip           Measure what an idle node sends.
        """

    var first = 1
    var count = 100
    var nodeLimit = Simulation.nodeLimit
    var failureLimit = 1
    var traces = false
    var simulatesPaging = false
    var measuresGossip = false
    var wantsHelp = false

    init(_ arguments: [String]) throws(Mistake) {
        var rest = arguments[...]
        while let flag = rest.popFirst() {
            func number(in range: ClosedRange<Int> = 1...(1 << 60)) throws(Mistake) -> Int {
                guard let number = rest.popFirst().flatMap({ Int($0) }), range.contains(number) else {
                    throw Mistake(description: "\(flag) needs a number from \(range.lowerBound) to \(range.upperBound)")
                }
                return number
            }
            switch flag {
            case "--seeds": count = try number()
            case "--first": first = try number()
            case "--seed": (first, count) = (try number(), 1)
            case "--max-nodes": nodeLimit = try number(in: 1...Simulation.nodeLimit)
            case "--max-failures": failureLimit = try number()
            case "--trace": traces = true
            case "--paging": simulatesPaging = true
            case "--gossip": measuresGossip = true
            case "--help": wantsHelp = true
            default: throw Mistake(description: "there is no option \(flag)")
            }
        }
    }

    func replayCommand(seed: Int) -> String {
        if simulatesPaging { return "swift run -c release tocsin-simulator --paging --seed \(seed) --trace" }
        let limit = nodeLimit == Simulation.nodeLimit ? "" : " --max-nodes \(nodeLimit)"
        return "swift run -c release tocsin-simulator --seed \(seed)\(limit) --trace"
    }
}
