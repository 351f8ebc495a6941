import Testing
import TocsinModel
import TocsinReplication

@testable import TocsinMonitoring
@testable import TocsinRecords

struct ConditionTests {
    private func settings(_ fields: String) throws -> RuleSettings {
        try JSON.decode(RuleSettings.self, from: Array(#"{"measurement": "api", "field": "f", \#(fields)}"#.utf8))
    }

    /// The last summary is of the latest minute, and an empty one stands for a minute without points.
    private func finding(_ fields: String, _ minutes: [Summary], trustsSilence: Bool = true) throws -> String {
        let table = minutes.enumerated().filter { $1.count > 0 }.map { (Int64($0) * 60_000, $1) }
        let found = try Condition(settings(fields)).finding(
            in: Dictionary(uniqueKeysWithValues: table), endingAt: Int64(minutes.count) * 60_000,
            trustsSilence: trustsSilence)
        return switch found {
        case .holds(let text): "holds: \(text)"
        case .unfit: "unfit"
        case .over: "over"
        case .undecided: "undecided"
        }
    }

    @Test func aConditionMustHoldInEachMinuteOfItsTime() throws {
        let rule = #""statistic": "p95", "above": 2, "forSeconds": 180"#
        let (slow, fast) = (Summary(numbers: [1, 3]), Summary(numbers: [1, 2]))
        #expect(try finding(rule, [slow, slow, slow]).hasSuffix("It has been above 2 for 3 min."))
        #expect(try finding(rule, [fast, slow, slow]) == "undecided")
        #expect(try finding(rule, [slow, Summary(), slow]) == "undecided")
        #expect(try finding(rule, [slow, slow, fast]) == "over")
    }

    @Test func aShareIsOverTheWholeWindowAndNamesTheCommonestValues() throws {
        let rule = #""statistic": "share", "notEquals": "ok", "above": 0.05, "minCount": 10"#
        let (good, bad) = (Summary(texts: Array(repeating: "ok", count: 19)), Summary(texts: ["timeout"]))
        #expect(try finding(rule, [good, bad]) == "over")
        #expect(try finding(rule, [bad, good, bad]).hasSuffix("It is above 5%.\nok: 19\ntimeout: 2"))
        #expect(try finding(rule, [bad]) == "undecided")
    }

    @Test func valuesOfTheWrongKindAreNoReasonToKeepQuiet() throws {
        #expect(
            try finding(#""statistic": "share", "notEquals": "200", "above": 0"#, [Summary(numbers: [500])]) == "unfit")
        #expect(try finding(#""statistic": "mean", "above": 2"#, [Summary(texts: ["9.5"])]) == "unfit")
    }

    @Test(arguments: [#""statistic": "noData""#, #""statistic": "count", "below": 1"#])
    func silenceCountsOnlyIfPointsCouldHaveCome(rule: String) throws {
        #expect(try finding(rule, []).hasPrefix("holds"))
        #expect(try finding(rule, [], trustsSilence: false) == "undecided")
        #expect(try finding(rule, [Summary(numbers: [0])]) == "over")
    }

    @Test(arguments: [
        (#""statistic": "mean""#, "above"), (#""statistic": "mean", "above": 1, "below": 2"#, "above"),
        (#""statistic": "share", "above": 5, "equals": false"#, "0.05"),
        (#""statistic": "share", "above": 0"#, "equals"),
        (#""statistic": "noData", "windowSeconds": 90"#, "whole minutes"),
        (#""statistic": "noData", "forSeconds": 21600"#, "forSeconds"), (#""statistic": "median""#, "p95"),
    ])
    func aMistakeIsExplained(rule: String, cause: String) {
        let error = #expect(throws: (any Error).self) { try Condition(settings(rule)) }
        #expect("\(error as Any)".contains(cause))
    }

    @Test func aRuleOpensALimitedNumberOfIncidents() throws {
        let id = WatcherID(topic: TopicID(Scope(high: 1, low: 1)), name: "rule")
        let watcher = Watcher(
            name: "slow", settings: try settings(#""statistic": "noData""#), user: id.topic.owner,
            generation: 1, since: 0)
        let state = try #require(RuleState(id, from: RecordSet([Kinds.rule.key(id).write(watcher, at: .zero)])))
        let findings = (0...RuleState.incidentLimit).map { ("host=\($0)", Condition.Finding.holds("")) }
        let transitions = state.transitions(for: Dictionary(uniqueKeysWithValues: findings), otherwise: "")
        #expect(transitions.count == RuleState.incidentLimit)
    }
}
