let alertmanagerPayload = """
    {"version": "4", "status": "firing", "groupKey": "{}:{}", "groupLabels": {}, "commonLabels": {},
     "commonAnnotations": {}, "alerts": [{"status": "firing", "labels": {"alertname": "Down"}, "annotations": {}}]}
    """

/// One well-formed request for each route that needs an existing topic.
func requests(touching topic: String, message: String) -> [String] {
    let path = "/api/v1/topics/\(topic)"
    let aliases = ["subscribe-to-topic", "unsubscribe-from-topic", "delete-topic"]
    return [
        "GET \(path)", #"PATCH \#(path) {"retentionSeconds": 1}"#, "PUT \(path)/subscription",
        "DELETE \(path)/subscription", "GET \(path)/messages", #"POST \#(path)/messages {"body": "x"}"#,
        "GET \(path)/messages/\(message)", "GET \(path)/messages/\(message)/deliveries", "GET \(path)/delayed",
        "PUT \(path)/messages/\(message)/read", "PUT \(path)/messages/\(message)/ack", "DELETE \(path)",
        #"POST /tcm/create-message {"topicId": "\#(topic)", "type": 0, "title": "x", "body": "x"}"#,
    ] + aliases.map { #"POST /tcm/\#($0) {"topicId": "\#(topic)"}"# }
}
