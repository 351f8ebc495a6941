import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTimeZones

extension ReportTally {
    static let keyLimit = 25
    static let personLimit = 1000

    /// The incidents of the whole period, of one topic or of one day.
    private struct Sums {
        private var figures = ReviewReport.Figures()
        private var secondsToAcknowledge: [Int64] = []
        private var secondsToResolve: [Int64] = []

        mutating func add(_ outcome: Outcome) {
            func seconds(until time: UnixMilliseconds) -> Int64 { max(0, time - outcome.openedAt + 500) / 1000 }
            figures.incidents += 1
            if outcome.hasRunOut { figures.unanswered += 1 }
            if let answer = outcome.firstAnswer { secondsToAcknowledge.append(seconds(until: answer.at)) }
            if let end = outcome.resolvedAt, !outcome.wasForgotten { secondsToResolve.append(seconds(until: end)) }
        }

        func figures(with pages: some Sequence<Pages>) -> ReviewReport.Figures {
            var figures = figures
            figures.acknowledged = secondsToAcknowledge.count
            figures.resolved = secondsToResolve.count
            figures.timeToAcknowledge = ReviewReport.Times(seconds: secondsToAcknowledge)
            figures.timeToResolve = ReviewReport.Times(seconds: secondsToResolve)
            for some in pages {
                figures.pages += some.count
                figures.nightPages += some.nightCount
            }
            return figures
        }
    }

    /// Adds the counts up, and lets other work in between its steps.
    ///
    /// - Parameters:
    ///   - topics: A row without figures for each topic that was read.
    ///   - name: Gives nil for a user who has been deleted.
    @CoreActor func report(topics: [TopicID: ReviewReport.TopicRow], name: @CoreActor (UserID) -> String?) async
        -> ReviewReport
    {
        var all = Sums()
        var byTopic: [TopicID: Sums] = [:]
        var byDay: [Int64: Sums] = [:]
        var incidentCounts: [IncidentKey: Int] = [:]
        var answerCounts: [UserID: Int] = [:]
        var formerNames: [UserID: String] = [:]
        await outcomes.forEachYielding { id, outcome in
            all.add(outcome)
            byTopic[id.key.topic, default: Sums()].add(outcome)
            byDay[period.day(of: outcome.openedAt), default: Sums()].add(outcome)
            incidentCounts[id.key, default: 0] += 1
            guard let person = outcome.firstAnswer?.by, let user = UserID(person.id) else { return }
            answerCounts[user, default: 0] += 1
            formerNames[user] = person.name
        }

        var report = ReviewReport(
            start: Timestamp(milliseconds: period.start), end: Timestamp(milliseconds: period.end),
            timeZone: period.zone.name, night: period.nightText)
        report.complete = topics.values.allSatisfy(\.isComplete)
        report.totals = all.figures(with: pagesByTopic.values)
        report.unnamedPages = unnamedPageCount
        report.topics = await topics.compactMapYielding { id, given in
            var row = given
            row.figures = (byTopic[id] ?? Sums()).figures(with: [pagesByTopic[id] ?? Pages()])
            return row.figures == ReviewReport.Figures() && row.isComplete ? nil : row
        }
        report.topics.sort { ($1.figures.incidents, $0.name, $0.id) < ($0.figures.incidents, $1.name, $1.id) }
        report.days = await period.days.compactMapYielding { day in
            let figures = (byDay[day] ?? Sums()).figures(with: [pagesByDay[day] ?? Pages()])
            return ReviewReport.DayRow(date: ReportPeriod.date(ofDay: day), figures: figures)
        }
        report.people = await people(answerCounts: answerCounts) { name($0) ?? formerNames[$0] ?? $0.description }
        report.keys = await noisiestKeys(incidentCounts: incidentCounts, topics: topics)
        return report
    }

    @CoreActor private func people(answerCounts: [UserID: Int], name: @CoreActor (UserID) -> String) async
        -> [ReviewReport.PersonRow]
    {
        let rows = await Set(pagesByPerson.keys).union(answerCounts.keys).compactMapYielding { user in
            let paged = pagesByPerson[user] ?? PersonPages()
            var row = ReviewReport.PersonRow(id: user.description, name: name(user))
            row.pages = paged.pages.count
            row.nightPages = paged.pages.nightCount
            row.nights = paged.nights.count
            row.incidents = paged.incidentCount
            row.acknowledged = answerCounts[user] ?? 0
            return row
        }
        return Array(rows.sorted { ($1.pages, $0.name, $0.id) < ($0.pages, $1.name, $1.id) }.prefix(Self.personLimit))
    }

    /// Only the leaders so far are kept in order, since sorting all the keys would be one long step.
    @CoreActor private func noisiestKeys(incidentCounts: [IncidentKey: Int], topics: [TopicID: ReviewReport.TopicRow])
        async -> [ReviewReport.KeyRow]
    {
        func isNoisier(_ left: ReviewReport.KeyRow, _ right: ReviewReport.KeyRow) -> Bool {
            (right.incidents, right.messages, right.pages, left.key, left.topicId)
                < (left.incidents, left.messages, left.pages, right.key, right.topicId)
        }
        var leaders: [ReviewReport.KeyRow] = []
        await noise.forEachYielding { key, noise in
            guard let topic = topics[key.topic], noise.messageCount + noise.pageCount > 0 else { return }
            var row = ReviewReport.KeyRow(topicId: topic.id, topicName: topic.name, key: noise.key)
            row.title = noise.title
            row.incidents = incidentCounts[key] ?? 0
            row.messages = noise.messageCount
            row.pages = noise.pageCount
            leaders.insert(row, at: leaders.lastIndex { isNoisier($0, row) }.map { $0 + 1 } ?? 0)
            if leaders.count > Self.keyLimit { leaders.removeLast() }
        }
        return leaders
    }
}

extension Sequence {
    @CoreActor fileprivate func forEachYielding(_ body: @CoreActor (Element) -> Void) async {
        _ = await compactMapYielding { element -> Never? in
            body(element)
            return nil
        }
    }
}
