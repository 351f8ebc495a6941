# Turns the lines of compare.sh, read with --slurp, into the parts of the report. $known[0] is comparisons.json.

def median: map(select(. != null)) | sort | if length == 0 then null else (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 end;
def grouped: if . < 1000 then tostring else (. / 1000 | floor | grouped) + "," + (. % 1000 + 1000 | tostring)[1:] end;

# Three digits are more than any of these measurements can vouch for.
def short:
    if . == null then "-"
    elif . >= 100 then pow(10; (log10 | floor) - 2) as $step | . / $step | round * $step | grouped
    elif . >= 2 then . * 10 | round / 10
    else . * 100 | round / 100 end;

def row: "| " + (map(tostring) | join(" | ")) + " |";
def table($headings; rows): [($headings | row), "|" + ($headings | map("---|") | add), (rows | row)] | join("\n");
def range_of: "\(min | short) to \(max | short)";

def chart: $known[0].charts[split("-")[0]];
def figure:
    if .run | startswith("latency-") then .latencyMilliseconds.p99
    elif .run | startswith("idle-") then .server.bytesPerStream / 1024
    else .perSecond end;

. as $lines
| def runs($name): $lines | map(select(.run == $name));
def value($name): runs($name) | map(figure) | median;

# Only runs of one round are divided by each other, so the lines of several invocations can be given together.
def ratios($of; $to): [runs($of)[] as $run | runs($to)[] | select(.round == $run.round and figure > 0) | ($run | figure) / figure];
def ratio($of; $to): ratios($of; $to) | median | short;

def busiest_thread($name): runs($name) | map([.server.threads[].cpuMicrosecondsEach] | max) | median;
def threads:
    [.[].server.threads // [] | .[] | select(.name | startswith("tocsin-"))] | group_by(.name)
    | map("\(.[0].name | ltrimstr("tocsin-")) \(map(.cpuMicrosecondsEach) | median | short)") | join(", ");

($known[0].runs | to_entries | map(select(runs(.key) | length > 0))) as $measured
| ($known[0].comparisons | map(.ratios = ratios(.of; .to) | select(.ratios | length > 0))) as $compared
| {
    medians: $measured | map({test: (.key | chart.title), unit: (.key | chart.unit), servers: .value, median: value(.key)}),

    summary: table(
        ["Work", "Tocsin", "Ratio"];
        $compared[] | [.work, "\(value(.of) | short) \(.of | chart.unit)", "\(.ratios | median | short) × \(.beside)"]
    ),

    ratios: table(
        ["Work", "Ratio", "Range", "Rounds", "Where the comparison is unequal"];
        $compared[] | [.work, "**\(.ratios | median | short) ×** \(.beside)", (.ratios | range_of), (.ratios | length), .unequal]
    ),

    runs: table(
        ["Test", "Server", "Median", "Range", "p50, p99 in ms", "Server's µs each", "Of those, by thread", "Client's µs each", "Remarks"];
        $measured[] | .value as $servers | (.key | chart) as $chart | runs(.key)
        | [$chart.title, $servers, "**\(map(figure) | median | short)** \($chart.unit)", (map(figure) | range_of)]
        + if $chart.unit | endswith("/s") then [
            "\(map(.latencyMilliseconds.p50) | median | short), \(map(.latencyMilliseconds.p99) | median | short)",
            (map(.server.cpuMicrosecondsEach) | median | short), threads, (map(.client.cpuMicrosecondsEach) | median | short)
        ] else ["", "", "", ""] end
        + [map(.faults + .warnings // []) | add | map(sub("^[0-9]+"; "Some")) | unique | join(" ")]
    ),

    # The three nodes' threads of one name are added up, so that time is what a message costs a whole cluster.
    estimate: table(
        ["Machines", "Publishes/s", "Deliveries/s over the native stream", "APNs sends/s"];
        (3, 10, 30) as $count
        | [$count] + ([(busiest_thread("publish-three-nodes", "fanout-native") | if . then 1e6 / . else null end), value("push-apns")]
            | map(if . then . * $count else null end | short))
    ),

    headlines: [
        "- One node takes \(value("alerts-new") | short) of Alertmanager's notices a second, each flushed before its reply, and \(value("alerts-devices") | short) when each is",
        "  also pushed to a webhook.",
        "- It takes \(value("publish-plain") | short) plain messages a second: \(ratio("publish-plain"; "publish-ntfy")) times ntfy's rate and \(ratio("publish-plain"; "publish-redis")) times that of Redis streams, when all",
        "  three flush. Three nodes with two flushed copies take \(value("publish-three-nodes") | short).",
        "- Fan-out to 1,000 people delivers \(value("fanout-people") | short) messages a second: \(ratio("fanout-people"; "fanout-ntfy")) times ntfy's rate and \(ratio("fanout-people"; "fanout-nchan")) times Nchan's.",
        "  At light load the p99 is \(value("latency-people") | short) ms, and an idle stream takes \(value("idle-people") | short) KiB."
    ] | join("\n")
}
