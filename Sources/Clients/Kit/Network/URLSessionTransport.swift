import Foundation
import Synchronization

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Streams through a data delegate, the one way that works on Linux too.
final class URLSessionTransport: Transport {
    /// One session serves the process, since a session with a delegate lives until it is invalidated.
    static let shared = URLSessionTransport()

    private let delegate = Delegate()
    private let session: URLSession

    private init() {
        let configuration = URLSessionConfiguration.ephemeral
        configuration.urlCache = nil
        configuration.httpCookieStorage = nil
        configuration.urlCredentialStorage = nil
        // `Reply` applies its own, shorter timeouts.
        configuration.timeoutIntervalForRequest = 600
        // Each client's stream holds one connection.
        configuration.httpMaximumConnectionsPerHost = 64
        session = URLSession(configuration: configuration, delegate: delegate, delegateQueue: nil)
    }

    func start(_ request: WebRequest, into reply: Reply) -> @Sendable () -> Void {
        guard let url = URL(string: request.url) else {
            reply.end(failure: "that is no URL")
            return {}
        }
        var converted = URLRequest(url: url)
        converted.httpMethod = request.method
        converted.allHTTPHeaderFields = request.headers
        if !request.body.isEmpty { converted.httpBody = Data(request.body) }
        let task = session.dataTask(with: converted)
        delegate.replies.withLock { $0[task.taskIdentifier] = reply }
        task.resume()
        return { [delegate] in
            if delegate.replies.withLock({ $0.removeValue(forKey: task.taskIdentifier) }) != nil { task.cancel() }
        }
    }
}

private final class Delegate: NSObject, URLSessionDataDelegate, Sendable {
    let replies = Mutex([Int: Reply]())

    func urlSession(
        _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
        completionHandler: @escaping @Sendable (URLSession.ResponseDisposition) -> Void
    ) {
        if let head = Reply.Head(response) { replies.withLock { $0[dataTask.taskIdentifier] }?.receive(head) }
        completionHandler(.allow)
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        replies.withLock { $0[dataTask.taskIdentifier] }?.receive(data)
    }

    func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        replies.withLock { $0.removeValue(forKey: task.taskIdentifier) }?.end(failure: error?.localizedDescription)
    }

    #if canImport(FoundationNetworking)
        /// Linux's URLSession calls this once a 401 that offers Basic has come whole, and never completes the task.
        func urlSession(
            _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
            completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
        ) {
            self.urlSession(session, task: task, didCompleteWithError: nil)
            completionHandler(.cancelAuthenticationChallenge, nil)
        }
    #endif

    /// A token goes to the listed nodes alone.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }
}

extension Reply.Head {
    fileprivate init?(_ response: URLResponse) {
        guard let response = response as? HTTPURLResponse else { return nil }
        self.init(status: response.statusCode, header: response.value(forHTTPHeaderField:))
    }
}
