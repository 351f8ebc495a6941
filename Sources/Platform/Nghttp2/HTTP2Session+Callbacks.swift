import CNghttp2

/// The callbacks only take notes, so no caller's code ever runs inside nghttp2.
extension HTTP2Session {
    static var bodySource: nghttp2_data_provider {
        nghttp2_data_provider(source: nghttp2_data_source()) { _, id, buffer, capacity, flags, _, owner in
            guard let stream = HTTP2Session.at(owner)?.streams[id] else {
                return Int(NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE.rawValue)
            }
            let part = stream.body[stream.sentByteCount...].prefix(capacity)
            part.withUnsafeBytes { UnsafeMutableRawBufferPointer(start: buffer, count: capacity).copyMemory(from: $0) }
            stream.sentByteCount += part.count
            if stream.sentByteCount == stream.body.count { flags?.pointee |= NGHTTP2_DATA_FLAG_EOF.rawValue }
            return part.count
        }
    }

    static func install(_ callbacks: OpaquePointer?) {
        nghttp2_session_callbacks_set_on_header_callback(callbacks) {
            _, frame, name, nameCount, value, valueCount, _, owner in
            let name = UnsafeBufferPointer(start: name, count: nameCount)
            let isStatus = name.elementsEqual(":status".utf8)
            guard isStatus || name.elementsEqual("retry-after".utf8), let frame,
                let stream = HTTP2Session.at(owner)?.streams[frame.pointee.hd.stream_id]
            else { return 0 }
            let text = String(decoding: UnsafeBufferPointer(start: value, count: valueCount), as: UTF8.self)
            if isStatus { stream.response?.status = Int(text) ?? 0 } else { stream.response?.retryAfter = text }
            return 0
        }
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks) { _, _, id, start, count, owner in
            HTTP2Session.at(owner)?.streams[id]?.response?.add(UnsafeBufferPointer(start: start, count: count))
            return 0
        }
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks) { _, frame, owner in
            if let frame { HTTP2Session.at(owner)?.frameArrived(frame) }
            return 0
        }
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks) { _, id, code, owner in
            HTTP2Session.at(owner)?.streamClosed(id, code: code)
            return 0
        }
    }

    private static func at(_ pointer: UnsafeMutableRawPointer?) -> HTTP2Session? {
        pointer.map { Unmanaged<HTTP2Session>.fromOpaque($0).takeUnretainedValue() }
    }

    private func frameArrived(_ frame: UnsafePointer<nghttp2_frame>) {
        let header = frame.pointee.hd
        switch UInt32(header.type) {
        case NGHTTP2_SETTINGS.rawValue:
            hasSettings = true
        case NGHTTP2_GOAWAY.rawValue:
            let data = UnsafeBufferPointer(
                start: frame.pointee.goaway.opaque_data, count: frame.pointee.goaway.opaque_data_len)
            events.append(.wentAway(debugData: Array(data)))
        case NGHTTP2_HEADERS.rawValue, NGHTTP2_DATA.rawValue:
            guard UInt32(header.flags) & NGHTTP2_FLAG_END_STREAM.rawValue != 0,
                let response = streams[header.stream_id]?.response.take()
            else { return }
            events.append(.answered(StreamID(rawValue: header.stream_id), response))
        default:
            break
        }
    }

    /// nghttp2 closes the streams that a GOAWAY leaves out as if the server had refused each.
    private func streamClosed(_ id: Int32, code: UInt32) {
        guard streams.removeValue(forKey: id)?.response != nil else { return }
        let stream = StreamID(rawValue: id)
        guard code != NGHTTP2_REFUSED_STREAM.rawValue else { return events.append(.refused(stream)) }
        events.append(.broken(stream, reason: String(cString: nghttp2_http2_strerror(code))))
    }
}

extension HTTP2Session.Response {
    fileprivate mutating func add(_ bytes: UnsafeBufferPointer<UInt8>) {
        body += bytes.prefix(HTTP2Session.bodyByteLimit - body.count)
    }
}
