# Turns the medians of report.jq into a Markdown table.
def grouped: if . < 1000 then tostring else (. / 1000 | floor | grouped) + "," + (. % 1000 + 1000 | tostring)[1:] end;
def short: if . >= 100 then round | grouped elif . >= 1 then . * 10 | round / 10 else . * 100 | round / 100 end;

"| Test | Server | Median | Range | p50, p99 in ms | Server CPU each | Client's core | Remarks |",
"|---|---|---|---|---|---|---|---|",
(
    .[] | (.unit | endswith("/s")) as $isRate
    | "| \(.test) | \(.servers) | **\(.median | short)** \(.unit) | \(.least | short) to \(.greatest | short) | "
    + if $isRate then "\(.p50 | short), \(.p99 | short) | \(.cpu | short) µs" else " | " end
    + " | \(.clientCores * 100 | round)% | \(.remarks | join(" ")) |"
)
