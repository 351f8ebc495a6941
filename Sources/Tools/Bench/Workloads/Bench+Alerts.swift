import TocsinEventLoop
import TocsinHarness
import TocsinModel

extension Bench {
    /// Sends Alertmanager's notices, and then checks the topics' history and their open incidents.
    ///
    /// With devices, a notice is done when it has been pushed to all of its user's, and the latencies are the pushes'.
    func measureAlerts() async throws -> Figures {
        guard case .operator = target.credential else {
            throw ToolError("the alerts test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let accounts = try await makeAccounts()
        let tracker = DeliveryTracker(run: run, readerCount: plan.devices, orderedTopicCount: nil)
        if plan.devices > 0 { try await registerWebhooks(for: accounts, reportingTo: tracker) }
        let openBefore = try await countOpenIncidents(of: accounts)
        let schedule = AlertSchedule(plan)
        let load = try await makeAlertLoad(schedule, to: accounts, tracker: tracker)

        let meter = Meter(serverProcesses: target.processes)
        try await runUntilDelivered(load, of: plan, tracker: tracker)
        var figures = meter.figures(
            "alerts", counting: "notices", count: load.accepted, endedAt: max(tracker.lastArrivalAt, load.lastReplyAt),
            latencies: plan.devices > 0 ? tracker.latencies : load.latencies)
        figures.record(load)
        if load.refused > 0 { figures.faults.append("\(load.refused) notices were refused.") }

        let stored = try await readBack(tracker, from: accounts)
        if plan.devices > 0 { figures.record(tracker) }
        if stored.owed > 0 { figures.faults.append("\(stored.owed) accepted notices are not in the history.") }
        if stored.repeated > 0 { figures.faults.append("\(stored.repeated) notices are in the history twice.") }
        guard load.accepted == load.sent else { return figures }
        let firing = schedule.firingCount(afterNotices: load.sent)
        var open = 0
        try await retry {
            open = try await countOpenIncidents(of: accounts) - openBefore
            return open == firing
        }
        if open != firing { figures.faults.append("\(firing) groups still fire, and \(open) incidents are open.") }
        return figures
    }

    private func makeAlertLoad(_ schedule: AlertSchedule, to accounts: BenchAccounts, tracker: DeliveryTracker)
        async throws -> Load
    {
        let notices = AlertNotices(
            to: accounts.topics, run: run, now: Timestamp(milliseconds: SystemClock.wallMilliseconds))
        var unansweredGroups = Set<Int>()
        let senders = try await HTTPSender.open(plan.connections, to: target.endpoints)
        let load = Load(senders: senders, limits: Load.Limits(plan, tracker: tracker)) { number, intendedAt in
            let subject = schedule.subject(ofNotice: number)
            unansweredGroups.insert(subject.group)
            return (notices.request(for: subject), tracker.sending(intendedAt: intendedAt))
        }
        load.onReply = { number, reply in
            unansweredGroups.remove(schedule.subject(ofNotice: number).group)
            tracker.answered(number, isAccepted: reply.isAccepted)
        }
        // Alertmanager sends the notices of one group one at a time.
        load.maySend = { !unansweredGroups.contains(schedule.subject(ofNotice: load.sent).group) }
        return load
    }

    /// Returns a tracker of what the history holds of the messages that `sent` knows.
    private func readBack(_ sent: DeliveryTracker, from accounts: BenchAccounts) async throws -> DeliveryTracker {
        var stored = sent
        try await retry {
            stored = sent.unread()
            _ = try await readHistory(of: accounts, pageSize: 250, into: stored)
            return stored.owed == 0
        }
        return stored
    }

    private func countOpenIncidents(of accounts: BenchAccounts) async throws -> Int {
        describeProgress = { "Counting open incidents" }
        var count = 0
        for token in accounts.tokens {
            let client = target.clients(token: token)[0]
            let incidents: [Incident] = try await client.allItems(at: "/api/v1/incidents", filter: ["state": "open"])
            count += incidents.count
        }
        return count
    }

    /// Repeats a check until it holds or the timeout has passed, since the node may be the replica that hears last.
    private func retry(_ check: @CoreActor () async throws -> Bool) async throws {
        let deadline = Nanoseconds.now + plan.timeoutMilliseconds * .millisecond
        while try await !check(), .now < deadline {
            try Task.checkCancellation()
            await CoreActor.loop.sleep(for: .milliseconds(200))
        }
    }
}
