import TocsinHTTP
import TocsinSettings

/// The one server that an SNS topic's messages may send this node to.
///
/// URLs are compared as text, so that no parser can see another host in them than libcurl does.
struct SNSOrigin {
    static let certificateNameByteLimit = 200
    static let confirmationByteLimit = 4096

    private let topic: SNSTopic
    private let root: String

    /// `replacement` is the operator's, and has no slash at its end.
    init(of topic: SNSTopic, replacement: String? = nil) {
        self.topic = topic
        let domain = topic.partition == "aws-cn" ? "amazonaws.com.cn" : "amazonaws.com"
        root = (replacement ?? "https://sns.\(topic.region).\(domain)") + "/"
    }

    func holdsCertificate(at url: String) -> Bool {
        guard let file = rest(of: url), file.hasSuffix(".pem") else { return false }
        let name = file.dropLast(".pem".count)
        return (1...Self.certificateNameByteLimit).contains(name.count)
            && name.allSatisfy { $0.isLetter || $0.isNumber || $0 == "-" }
    }

    func confirmsSubscription(at url: String) -> Bool {
        guard let rest = rest(of: url), rest.hasPrefix("?"), rest.count <= Self.confirmationByteLimit else {
            return false
        }
        let query = QueryItems(String(rest.dropFirst()))
        return query["Action"] == "ConfirmSubscription" && query["TopicArn"] == topic.arn
    }

    private func rest(of url: String) -> Substring? {
        let isPrintable = url.utf8.allSatisfy { $0 > UInt8(ascii: " ") && $0 < 0x7F }
        return isPrintable && url.hasPrefix(root) ? url.dropFirst(root.count) : nil
    }
}
