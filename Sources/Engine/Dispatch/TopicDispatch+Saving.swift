import TocsinReplication

extension TopicDispatch {
    /// What to record now, if anything.
    mutating func startSaving(every interval: Duration, replica: borrowing Replica, at now: DispatchTime) -> (
        kind: RecordKind, progress: Progress
    )? {
        let isWholeRecordDue = recent.owesWholeRecord && (!isOwner || now.uptime >= recent.wholeRecordDueAt)
        guard hasUnsavedProgress || isWholeRecordDue, !window.isSaving, now.uptime >= savesAt || window.needsSaving
        else { return nil }
        let isMidway = isOwner && !window.hasSaveFailed && (window.isSending || window.needsSaving)
        hasUnsavedProgress = false
        savesAt = now.uptime + interval
        window.saveStarted(at: now.uptime)
        // A peer that answers no handover runs 1.0.0, which reads no short record either.
        if isMidway, let progress = recent.startShortRecord(at: now),
            replica.linkedPeers.allSatisfy({ replica.answersHandovers($0) })
        {
            return (.recentPushProgress, progress)
        }
        recent = RecentProgress(audienceCount: queues.count, at: now.uptime)
        return (.pushProgress, progress(at: now))
    }

    /// What this node knows of the topic's pushes, for a saved record or a closing one.
    mutating func progress(at now: DispatchTime) -> Progress {
        // Peers order a node's reports by this time, so it rises unless the clock has been set back by a second.
        lastSavedAt = (0..<1000).contains(lastSavedAt - now.time) ? lastSavedAt + 1 : now.time
        struct State: Hashable {
            let coverage: Coverage
            let busyUntil: UnixMilliseconds
            let retryAt: UnixMilliseconds
        }
        var groups: [Progress.Group] = []
        var positions: [State: Int] = [:]
        // Times are rounded up to whole seconds from now, so that recipients in much the same state share a group.
        let time = { (end: Duration) in now.time + ((end - now.uptime).milliseconds + 999) / 1000 * 1000 }
        // Neighbours are served together, so they are taken in runs that are in the same state.
        var index = 0
        while index < queues.count {
            let busyUntil = queues[index].renewClaim(at: now.uptime)
            let retryAt = queues[index].retryAt
            let state = State(
                coverage: queues[index].coverage, busyUntil: busyUntil.map(time) ?? 0,
                retryAt: retryAt > now.uptime ? time(retryAt) : 0)
            let position = positions[state] ?? groups.count
            if position == groups.count {
                positions[state] = position
                groups.append(
                    Progress.Group(
                        coverage: state.coverage, busyUntil: state.busyUntil, retryAt: state.retryAt, recipients: []))
            }
            let coverage = groups[position].coverage
            var run = [queues[index].id]
            index += 1
            while index < queues.count,
                queues[index].joinsRun(coverage, busyUntil: busyUntil, retryAt: retryAt, at: now.uptime)
            {
                run.append(queues[index].id)
                index += 1
            }
            groups[position].recipients += run
        }
        return Progress(savedAt: lastSavedAt, groups: groups)
    }

    mutating func saveFinished(succeeded: Bool, at now: Duration) {
        window.saveFinished(succeeded: succeeded)
        if !succeeded {
            hasUnsavedProgress = true
            savesAt = now + DispatchLimits.storeRetryDelay
        }
    }
}
