#if canImport(SwiftUI) && os(iOS)
    import SwiftUI
    import TocsinKit

    struct IncidentView: View {
        @State var model: IncidentModel

        var body: some View {
            List {
                if let entry = model.entry { IncidentRow(entry: entry) }
                if let failure = model.failure { Text(verbatim: failure).foregroundStyle(.red) }
                Section { actions }
                Section("Timeline") { timeline }
            }
            .navigationTitle("Incident")
            .refreshable { await model.refreshTimeline() }
            .task { await model.observe() }
        }

        @ViewBuilder private var actions: some View {
            button("Acknowledge", .acknowledge)
            button("Take back", .unacknowledge)
            button("Snooze for 15 minutes", .snooze(seconds: 15 * 60))
            button("Snooze for 4 hours", .snooze(seconds: 4 * 3600))
            button("Resolve", .resolve)
            if model.offers(.assign(user: model.assignee)) {
                TextField("Assign to", text: $model.assignee)
                    .textInputAutocapitalization(.never)
                    .onSubmit { Task { await model.assign() } }
            }
            TextField("Add a note", text: $model.note).onSubmit { Task { await model.addNote() } }
        }

        @ViewBuilder private var timeline: some View {
            if let fault = model.timelineFault { Text(verbatim: fault).foregroundStyle(.secondary) }
            ForEach(Array(model.timeline.enumerated()), id: \.offset) { _, line in
                VStack(alignment: .leading) {
                    Text(line.at.date, format: .dateTime).font(.caption)
                    Text(verbatim: line.event.capitalized + (line.by.map { " by \($0.name)" } ?? ""))
                    if let text = line.text { Text(verbatim: text).font(.footnote).textSelection(.enabled) }
                }
            }
            if !model.next.isEmpty { Text(verbatim: "Next: " + model.next.map(\.name).joined(separator: ", ")) }
        }

        @ViewBuilder private func button(_ title: LocalizedStringKey, _ action: IncidentAction) -> some View {
            if model.offers(action) { Button(title) { Task { await model.perform(action) } } }
        }
    }
#endif
