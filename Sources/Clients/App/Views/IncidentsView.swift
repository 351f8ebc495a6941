#if canImport(SwiftUI) && os(iOS)
    import SwiftUI
    import TocsinKit

    struct IncidentsView: View {
        let app: AppModel
        let model: IncidentsModel

        var body: some View {
            List {
                Notices(app: app, model: app.topics)
                if let failure = model.failure { Text(verbatim: failure).foregroundStyle(.red) }
                if model.open.isEmpty { Text("Nothing is waiting for an answer.").foregroundStyle(.secondary) }
                section("Open", model.open)
                section("Answered", model.answered)
                section("Resolved", model.resolved)
            }
            .navigationTitle("Incidents")
            .toolbar {
                if model.open.count > 1 { button("Acknowledge all", .acknowledge, model.open) }
            }
            .refreshable { await app.topics.refresh() }
        }

        @ViewBuilder private func section(_ title: LocalizedStringKey, _ entries: [StoredIncident]) -> some View {
            if !entries.isEmpty {
                Section(title) {
                    ForEach(entries) { entry in
                        NavigationLink(value: entry.id) { IncidentRow(entry: entry) }
                            .swipeActions {
                                if IncidentAction.acknowledge.applies(to: entry.incident.state) {
                                    button("Acknowledge", .acknowledge, [entry])
                                }
                            }
                    }
                }
            }
        }

        private func button(_ title: LocalizedStringKey, _ action: IncidentAction, _ entries: [StoredIncident])
            -> some View
        {
            Button(title) { Task { await model.perform(action, on: entries) } }
        }
    }

    struct IncidentRow: View {
        let entry: StoredIncident

        var body: some View {
            VStack(alignment: .leading, spacing: 4) {
                HStack {
                    Text(verbatim: entry.topicName)
                    Text(entry.incident.openedAt.date, style: .relative)
                    if entry.incident.priority >= 4 { Text("Urgent").foregroundStyle(.red) }
                }
                .font(.caption)
                Text(verbatim: entry.incident.title).font(.headline)
                Text(verbatim: entry.statusText).font(.footnote)
            }
        }
    }
#endif
