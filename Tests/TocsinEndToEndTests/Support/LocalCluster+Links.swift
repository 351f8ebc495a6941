import TocsinEventLoop
import TocsinHarness

extension LocalCluster {
    func isolate(_ node: NodeProcess) {
        for other in nodes where other !== node { cut(between: node, and: other) }
    }

    func heal(between first: NodeProcess, and second: NodeProcess) {
        cuts.remove(Direction(from: first.name, to: second.name))
        cuts.remove(Direction(from: second.name, to: first.name))
    }
}
