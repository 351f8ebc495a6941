import TocsinDispatch
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Names the messages of a topic that share a key, or a single message that has none.
func seriesName(key: String?, messageID: String) -> String {
    key.map { "k" + Base62.digits(from: derivedHash("incident", Array($0.utf8)), count: 15) } ?? messageID
}

extension Timetable.Incident {
    init(of message: StoredMessage) { self.init(topic: message.topic, key: message.key, messageID: message.messageID) }

    init(topic: TopicID, key: String?, messageID: String) {
        self.init(topic: topic.scope, name: seriesName(key: key, messageID: messageID))
    }

    /// The record that ends the incident's pages up to a stamp. It lasts as long as any of them could.
    func ending(at stamp: Stamp) -> RecordWrite {
        Kinds.incidentEnd.key(TopicID(topic), IncidentEndName(incident: name, stamp: stamp)).write(
            (), at: stamp, expiry: stamp.time + Int64(MessageLimits.repeatSeconds.upperBound) * 1000 + 60_000)
    }
}
