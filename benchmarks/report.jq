# Turns the lines of compare.sh, read with --slurp, into medians and ratios.
def median: sort | .[length / 2 | floor];

def figure:
    {
        publish: .perSecond, fanout: .perSecond, latency: .latencyMilliseconds.p99,
        idle: ((.server.bytesPerStream // 0) / 1024), stall: .publishes.longestStallMilliseconds
    }[.test];

{
    publish: ["Publishing", "messages/s"], fanout: ["Fan-out to 1,000 streams", "deliveries/s"],
    latency: ["Fan-out p99 at 10 messages/s", "ms"], idle: ["Memory for each of 10,000 idle streams", "KiB"],
    stall: ["Longest publish stall after kill -9", "ms"]
} as $titles
| {
    "ntfy-durable": "ntfy, durable", "ntfy-tuned": "ntfy, tuned", nats: "NATS JetStream, 3 nodes",
    "tocsin-1": "Tocsin", "tocsin-3": "Tocsin, 3 nodes", "tocsin-members": "Tocsin, a user for each stream"
} as $names
| . as $runs
| [
    ($titles | keys_unsorted[]) as $test | ($names | keys_unsorted[]) as $servers
    | $runs | map(select(.test == $test and .servers == $servers)) | select(length > 0)
    | {
        test: $titles[$test][0], unit: $titles[$test][1], servers: $names[$servers], runs: length,
        median: (map(figure) | median), least: (map(figure) | min), greatest: (map(figure) | max),
        p50: (map(.latencyMilliseconds.p50) | median), p99: (map(.latencyMilliseconds.p99) | median),
        cpu: (map(.server.cpuMicrosecondsEach) | median), clientCores: (map(.client.cores) | median),
        remarks: (map(.faults + .warnings) | add | map(sub("^[0-9]+"; "Some")) | unique)
    }
]
