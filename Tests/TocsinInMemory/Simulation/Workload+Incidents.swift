import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords

// Firings and resolutions, and what people do about them.
extension Workload {
    /// Without a priority it is a resolution.
    func publish(priority: Int?, to key: KeyRecord, in topic: TopicRecord) {
        noticeCount += 1
        let words = priority.map { "fires at \($0)" } ?? "is resolved"
        let notice = Notice(body: "#\(noticeCount) \(key.key) \(words)", priority: priority)
        if send(notice, key: key.key, to: topic.id, as: topic.owner) { key.notices.append(notice) }
    }

    /// A sender that missed the reply tries again, perhaps long after and at another node.
    func sendAgain(to key: KeyRecord, in topic: TopicRecord) {
        guard let notice = key.notices.last(where: { !$0.hasSucceeded }) ?? world.pick(Array(key.notices.suffix(3)))
        else { return }
        send(notice, key: key.key, to: topic.id, as: topic.owner)
    }

    func publishLostPage() {
        noticeCount += 1
        let notice = Notice(body: "#\(noticeCount) lost", priority: 4)
        if send(notice, key: nil, to: "attic", as: "dan") { world.ledger.lostPages.append((notice, "dan")) }
    }

    /// The person has mostly seen the latest firing, and sometimes only an earlier one.
    func answer(_ kind: Answer.Kind, _ key: KeyRecord, in topic: TopicRecord) {
        let firings = key.firings.filter { $0.incidentID != nil }
        guard let seen = world.chance(70) ? firings.last : world.pick(firings), let id = seen.incidentID,
            let user = world.chance(60) ? topic.owner : world.pick(Self.users)
        else { return }
        let caller = caller(user)
        let request = world.request(kind.name, "of \"\(seen.body)\" by \(user)") { [world] domain, request in
            let answer = key.answers.first { $0.request === request }
            do throws(Problem) {
                let incident = try await domain.incidents.answer(
                    id, with: kind.verb, seenMessageID: seen.messageID, by: caller, copies: CopyCount())
                world.note("\(key.key) is \(incident.state) after \(kind)")
                answer?.inEffectSince = kind.start(in: incident, askedAt: request.startedAt, world: world)
            } catch {
                answer?.wasRefused = error.status == 404
                throw error
            }
            world.ledger.sightings.append(
                Sighting(request: request, user: user, topicID: topic.id, what: "an incident"))
        }
        if let request { key.answers.append(Answer(kind, by: user, seen: seen, request: request)) }
    }

    func silence(_ key: KeyRecord, in topic: TopicRecord) {
        let start = world.now + (world.chance(30) ? world.span(seconds: 1...5) : .zero)
        let period = start..<(start + world.span(seconds: 3...15))
        let matched = world.chance(70) ? key.key : nil
        let draft = SilenceDraft(
            start: world.timestamp(of: start), end: world.timestamp(of: period.upperBound),
            match: matched.map { Silence.Match(key: $0) })
        let manager = caller(topic.owner)
        let detail =
            "of \(matched ?? "\(topic.owner)'s topic") from \(start.inSeconds) to \(period.upperBound.inSeconds)"
        let request = world.request("silence", detail) { domain, request in
            let made = try await domain.silences.create(draft, in: topic.id, by: manager, copies: CopyCount())
            topic.silences.first { $0.request === request }?.id = made.id
        }
        if let request { topic.silences.append(SilenceRecord(period: period, key: matched, request: request)) }
    }

    func endSilence(in topic: TopicRecord) {
        guard let silence = topic.silences.last, let id = silence.id, silence.period.upperBound > world.now else {
            return
        }
        let manager = caller(topic.owner)
        let request = world.request("end of silence", "of \(topic.owner)'s topic") { domain, _ in
            try await domain.silences.end(id, in: topic.id, by: manager, copies: CopyCount())
        }
        if let request { silence.endings.append(request) }
    }

    /// Returns whether any node was there to take it.
    @discardableResult
    private func send(_ notice: Notice, key: String?, to topic: String, as user: String) -> Bool {
        let draft = MessageDraft(
            body: notice.body, priority: notice.priority ?? 4, key: key,
            state: notice.priority == nil ? .resolved : .firing)
        let sender = caller(user)
        let request = world.request(notice.tries.isEmpty ? "publish" : "retry", notice.body) { domain, _ in
            let publication = try await domain.publisher.publish(
                draft, to: topic, createsTopic: false, from: sender, repeatKey: .lasting(notice.body),
                copies: CopyCount())
            guard notice.messageID == nil else { return }
            notice.messageID = publication.id
            notice.incidentID = try JSON.decode(Message.self, from: publication.json).incidentId
        }
        if let request { notice.tries.append(request) }
        return request != nil
    }
}

extension Answer.Kind {
    fileprivate var name: String {
        switch self {
        case .acknowledgement: "acknowledgement"
        case .resolution: "resolution"
        case .snooze: "snooze"
        }
    }

    fileprivate var verb: IncidentVerb {
        switch self {
        case .acknowledgement: .acknowledge
        case .resolution: .resolve
        case .snooze(let length): .snooze(seconds: Int(length / .seconds(1)))
        }
    }

    /// Since when a reply shows the incident as this answer would have it. Nil if it does not.
    @CoreActor fileprivate func start(in incident: Incident, askedAt: Duration, world: World) -> Duration? {
        switch self {
        case .acknowledgement:
            guard incident.state == .acknowledged, let at = incident.acknowledgedAt else { return nil }
            return min(askedAt, .milliseconds(at.milliseconds - ManualClock.start))
        case .resolution:
            return incident.state == .resolved ? askedAt : nil
        case .snooze(let length):
            let earliestEnd = world.timestamp(of: askedAt + length - .milliseconds(200))
            return incident.snoozedUntil.map { $0 >= earliestEnd } == true ? askedAt : nil
        }
    }
}
