import Testing
import TocsinSettings

@testable import TocsinAPI

struct SNSOriginTests {
    private static let arn = "arn:aws:sns:eu-west-1:123456789012:alarms"
    private static let root = "https://sns.eu-west-1.amazonaws.com"
    private static let confirmation = "?Action=ConfirmSubscription&TopicArn=\(arn)&Token=2336"

    private func origin(_ arn: String = arn, replacement: String? = nil) throws -> SNSOrigin {
        SNSOrigin(of: try #require(SNSTopic(arn: arn)), replacement: replacement)
    }

    @Test func theTopicsOwnRegionIsAccepted() throws {
        #expect(try origin().holdsCertificate(at: Self.root + "/SimpleNotificationService-9c64.pem"))
        #expect(try origin().confirmsSubscription(at: Self.root + "/" + Self.confirmation))
        let china = try origin("arn:aws-cn:sns:cn-north-1:123456789012:alarms")
        #expect(china.holdsCertificate(at: "https://sns.cn-north-1.amazonaws.com.cn/a.pem"))
    }

    @Test(arguments: [
        "http://sns.eu-west-1.amazonaws.com", "https://sns.us-east-1.amazonaws.com", "https://sns.s3.amazonaws.com",
        root + ".example.test", root + "@example.test", root + ":8443", root + "\\.example.test", root + ".cn",
        "https://example.test/" + root, " " + root, "",
    ])
    func anyOtherServerIsRefused(root: String) throws {
        #expect(try !origin().holdsCertificate(at: root + "/a.pem"))
        #expect(try !origin().confirmsSubscription(at: root + "/" + Self.confirmation))
    }

    @Test func onlyACertificateOrThisTopicsConfirmationIsAskedFor() throws {
        for path in [".pem", "a.txt", "a/b.pem", "?Action=x&.pem", "a#.pem", "%2e.pem", "é.pem", "a.pem\n"] {
            #expect(try !origin().holdsCertificate(at: "\(Self.root)/\(path)"))
        }
        let others = ["?Action=Unsubscribe&TopicArn=\(Self.arn)", "?Action=ConfirmSubscription&TopicArn=\(Self.arn)2"]
        for path in others + ["a" + Self.confirmation, Self.confirmation + "\r\n"] {
            #expect(try !origin().confirmsSubscription(at: "\(Self.root)/\(path)"))
        }
    }

    @Test func aReplacementIsTheOnlyServer() throws {
        let local = try origin(replacement: "https://127.0.0.1:1")
        #expect(local.holdsCertificate(at: "https://127.0.0.1:1/a.pem"))
        #expect(!local.holdsCertificate(at: Self.root + "/a.pem"))
    }

    @Test(arguments: [
        "alarms", arn + ":subscription", "arn:aws:sns:a.test/1:123456789012:a", "arn:aws:sns:eu-west-1:1:a",
    ])
    func theSettingTakesOnlyTopicsARNs(text: String) {
        #expect(throws: SettingsError.self) { try ServerSettings(arguments: ["--sns-topics", text], environment: [:]) }
    }
}
