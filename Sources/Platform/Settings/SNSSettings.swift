/// Which Amazon SNS topics may send to the hook.
package struct SNSSettings: Sendable {
    package var topics: [SNSTopic] = []
    /// Stands in for SNS in every region. It has no slash at its end.
    package var url: String?

    static var rows: [Setting] {
        [
            Setting(list: "sns-topics", "ARN", "The Amazon SNS topics that may send to the hook", \.sns.topics) {
                guard let topic = SNSTopic(arn: $0) else {
                    throw SettingsError(
                        "expected an ARN such as arn:aws:sns:eu-west-1:123456789012:alarms, not \($0.debugDescription)")
                }
                return topic
            },
            Setting("sns-url", "URL", "Replaces SNS's own address in every region", \.sns.url, Parse.url),
        ]
    }
}

/// The parts of `arn:PARTITION:sns:REGION:ACCOUNT:NAME`.
package struct SNSTopic: Sendable {
    package let arn: String
    package let partition: String
    /// Safe as a label of a host name.
    package let region: String

    package init?(arn: String) {
        func isPlain(_ text: Substring, besides extra: String) -> Bool {
            !text.isEmpty && text.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || extra.contains($0)) }
        }
        let parts = arn.split(separator: ":", omittingEmptySubsequences: false)
        guard parts.count == 6, parts[0] == "arn", ["aws", "aws-cn", "aws-us-gov"].contains(parts[1]),
            parts[2] == "sns", isPlain(parts[3], besides: "-"), parts[3].last?.isNumber == true,
            parts[4].count == 12, parts[4].allSatisfy({ $0.isASCII && $0.isNumber }), isPlain(parts[5], besides: "-_")
        else { return nil }
        self.arn = arn
        partition = String(parts[1])
        region = String(parts[3])
    }
}
