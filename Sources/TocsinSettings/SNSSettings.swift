/// Which Amazon SNS topics may send to the hook.
package struct SNSSettings: Sendable {
    static var rows: [Setting] { [] }
}
