import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinSettings
import TocsinText
import TocsinUnicode

/// Checks that a request is from an allowed SNS topic, and confirms subscriptions.
@CoreActor
package struct SNSInbox {
    /// SNS retries for an hour at most, so an older message is a replay.
    static let ageLimitMilliseconds: Int64 = 2 * 3_600_000

    private let settings: SNSSettings
    private let records: Records
    private let client: HTTPClient
    private let logger: Logger
    private let certificates: SNSCertificates

    package init(settings: SNSSettings, records: Records, client: HTTPClient, logger: Logger) {
        self.settings = settings
        self.records = records
        self.client = client
        self.logger = logger
        certificates = SNSCertificates(client: client)
    }

    /// SNS shows nobody why it was refused, so the cause is logged too.
    func verifiedEnvelope(in request: HTTPRequest) async throws(Problem) -> SNSEnvelope {
        do throws(Problem) {
            guard request.headers["x-amz-sns-rawdelivery"]?.lowercased() != "true" else {
                throw .snsRefusal("signature", "A raw message has no signature. Turn raw message delivery off.")
            }
            let envelope = try JSON.decode(SNSEnvelope.self, from: request.text.utf8)
            try await verify(envelope)
            return envelope
        } catch {
            logger.warning("An SNS message was refused", ["cause": error])
            throw error
        }
    }

    func confirm(_ envelope: SNSEnvelope) async throws(Problem) {
        guard let url = envelope.subscribeURL, try origin(of: envelope).confirmsSubscription(at: url) else {
            throw .snsRefusal("url", "\"SubscribeURL\" is not a confirmation for this topic at SNS in its region.")
        }
        let failure: String
        do {
            let request = OutgoingRequest(method: "GET", url: url, timeout: SNSCertificates.timeout)
            let status = try await client.send(request).status
            if status == 200 { return logger.info("Subscribed to SNS", ["topic": envelope.topicARN]) }
            failure = "the confirmation was answered \(status)"
        } catch {
            failure = error.description
        }
        logger.warning("An SNS subscription is unconfirmed", ["topic": envelope.topicARN, "cause": failure])
        throw .snsUnreachable(failure)
    }

    /// The envelope's `SubscribeURL` is left alone: visiting it would undo what somebody chose to do.
    func noteEnd(of envelope: SNSEnvelope) {
        logger.warning("An SNS subscription was ended", ["topic": envelope.topicARN])
    }

    /// Nothing is fetched until all else has been checked.
    private func verify(_ envelope: SNSEnvelope) async throws(Problem) {
        guard try origin(of: envelope).holdsCertificate(at: envelope.certificateURL) else {
            throw .snsRefusal("url", "\"SigningCertURL\" is not a .pem file at SNS in the topic's region.")
        }
        guard envelope.digest != nil else { throw .snsRefusal("signature", "\"SignatureVersion\" must be 1 or 2.") }
        guard let sentAt = Timestamp(parsing: envelope.timestamp),
            records.time - sentAt.milliseconds <= Self.ageLimitMilliseconds
        else { throw .snsRefusal("timestamp", "\"Timestamp\" must be a time in the last two hours.") }
        guard envelope.isSigned(by: try await certificates.certificate(at: envelope.certificateURL)) else {
            throw .snsRefusal("signature", "The signature does not match the message.")
        }
    }

    /// Any AWS account can have SNS sign a message, so a signature means nothing without this list.
    private func origin(of envelope: SNSEnvelope) throws(Problem) -> SNSOrigin {

        guard let topic = settings.topics.first(where: { $0.arn == envelope.topicARN }) else {
            let arn = envelope.topicARN.cut(toByteCount: 400)
            throw .snsRefusal("topic", "The SNS topic \"\(arn)\" is not allowed. Add it to --sns-topics on every node.")
        }
        return SNSOrigin(of: topic, replacement: settings.url)
    }
}

extension Problem {
    static func snsRefusal(_ what: String, _ detail: String) -> Problem {
        Problem(status: 403, code: "sns_\(what)_refused", detail: detail)
    }

    /// SNS tries again after this.
    static func snsUnreachable(_ cause: String) -> Problem {
        Problem(status: 503, code: "sns_unreachable", detail: "SNS cannot be consulted: \(cause).")
    }
}
