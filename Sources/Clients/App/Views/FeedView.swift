#if canImport(SwiftUI) && os(iOS)
    import SwiftUI
    import TocsinKit

    struct FeedView: View {
        private struct Viewing: Equatable {
            let window: FeedModel.Window
            let isSeen: Bool
        }

        @State var model: FeedModel
        @Environment(\.scenePhase) private var phase

        var body: some View {
            List {
                Toggle(
                    "Pushes",
                    isOn: Binding(get: { model.pushesAreOn }, set: { isOn in Task { await model.setPushes(isOn) } }))
                if let failure = model.failure { Text(verbatim: failure).foregroundStyle(.red) }
                ForEach(model.messages) { MessageRow(entry: $0, model: model) }
                if model.hasMore { Button("Show older messages") { model.showMore() } }
            }
            .navigationTitle(model.topic?.name ?? "")
            .searchable(text: $model.window.search)
            .task(id: Viewing(window: model.window, isSeen: phase == .active)) {
                await model.observe(isSeen: phase == .active)
            }
        }
    }

    private struct MessageRow: View {
        let entry: StoredMessage
        let model: FeedModel

        var body: some View {
            VStack(alignment: .leading, spacing: 4) {
                HStack {
                    if model.newIDs.contains(entry.id) {
                        Image(systemName: "circle.fill").foregroundStyle(.tint).accessibilityLabel("New")
                    }
                    Text(entry.message.createdAt.date, format: .dateTime)
                    if let state = entry.message.state { Text(verbatim: state.rawValue) }
                    if entry.message.priority >= 4 { Text("Urgent").foregroundStyle(.red) }
                }
                .font(.caption)
                if !entry.message.title.isEmpty { Text(verbatim: entry.message.title).font(.headline) }
                Text(verbatim: entry.message.body).textSelection(.enabled)
                if let link = model.link(of: entry) { Link("Open link", destination: link).buttonStyle(.borderless) }
                if let text = model.acknowledgementText(of: entry) { Text(verbatim: text).font(.footnote) }
                if model.canAcknowledge(entry) {
                    Button("Acknowledge") { Task { await model.acknowledge(entry) } }.buttonStyle(.bordered)
                }
            }
        }
    }
#endif
