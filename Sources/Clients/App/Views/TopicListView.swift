#if canImport(SwiftUI) && os(iOS)
    import SwiftUI
    import TocsinKit

    struct TopicListView: View {
        let app: AppModel
        @Bindable var model: TopicListModel

        var body: some View {
            List {
                Notices(app: app, model: model)
                ForEach(model.topics) { summary in
                    NavigationLink(value: summary.id) { TopicRow(summary: summary) }
                }
            }
            .navigationTitle("Topics")
            .toolbar { Button("Sign out") { Task { await model.signOut() } } }
            .confirmationDialog(
                "Some changes have not been sent.", isPresented: $model.isConfirmingSignOut, titleVisibility: .visible
            ) {
                Button("Sign out and lose them", role: .destructive) {
                    Task { await model.signOut(discardingOutbox: true) }
                }
            }
            .refreshable { await model.refresh() }
        }
    }

    /// What the user should know of the connection and the outbox.
    struct Notices: View {
        let app: AppModel
        let model: TopicListModel

        var body: some View {
            if let banner = model.banner { Text(verbatim: banner).font(.footnote).foregroundStyle(.secondary) }
            if model.needsSignIn { NavigationLink("Sign in again") { SignInView(model: app.signIn) } }
            if let fault = app.pushFault { Label(fault, systemImage: "bell.slash").font(.footnote) }
            if let failure = model.failure { Text(verbatim: failure).foregroundStyle(.red) }
            if model.hasGap {
                Button("Some messages may have expired unseen. Dismiss") { Task { await model.dismissGap() } }
            }
            ForEach(model.failedItems) { item in
                Button(role: .destructive) {
                    Task { await model.dismiss(item) }
                } label: {
                    Text(verbatim: "Not sent: \(item.reason ?? "") Dismiss")
                }
            }
        }
    }

    private struct TopicRow: View {
        let summary: TopicSummary

        var body: some View {
            VStack(alignment: .leading) {
                HStack {
                    Text(verbatim: summary.name).font(.headline)
                    if !summary.topic.subscribed { Image(systemName: "bell.slash").accessibilityLabel("Pushes off") }
                }
                if let latest = summary.latest {
                    Text(verbatim: latest.title.isEmpty ? latest.body : latest.title).lineLimit(2)
                    Text(latest.createdAt.date, style: .relative).font(.caption).foregroundStyle(.secondary)
                }
            }
            .badge(summary.unreadCount)
        }
    }
#endif
