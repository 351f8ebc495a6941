/// What a request asks of the form of its reply.
struct ReplyStyle: Equatable {
    /// HTTP/1.0, which has no chunks and closes by default.
    var isHTTP10 = false
    var keepsAlive = false
    var omitsBody = false
}
