#if canImport(SwiftUI) && os(iOS)
    import SwiftUI

    /// The whole interface. An app's only scene shows it, with the model of its ``TocsinAppDelegate``.
    public struct RootView: View {
        private let model: Result<AppModel, any Error>

        public init(_ delegate: TocsinAppDelegate) { model = delegate.model }

        public var body: some View {
            switch model {
            case .success(let model): Screens(model: model)
            case .failure(let error):
                ContentUnavailableView(
                    "Tocsin cannot start", systemImage: "exclamationmark.triangle",
                    description: Text(verbatim: error.localizedDescription))
            }
        }
    }

    private struct Screens: View {
        @Bindable var model: AppModel
        @Environment(\.scenePhase) private var phase

        var body: some View {
            ZStack {
                switch model.screen {
                case .starting: ProgressView()
                case .signIn: SignInView(model: model.signIn)
                case .topics: tabs
                }
            }
            .task { await model.observe() }
            .onChange(of: phase, initial: true) { model.setActive(phase != .background) }
        }

        private var tabs: some View {
            TabView(selection: $model.tab) {
                Tab("Incidents", systemImage: "flame", value: AppModel.Tab.incidents) {
                    NavigationStack(path: $model.incidentPath) {
                        IncidentsView(app: model, model: model.incidents)
                            .navigationDestination(for: String.self) {
                                IncidentView(model: IncidentModel(client: model.client, incidentID: $0)).id($0)
                            }
                    }
                }
                .badge(model.incidents.open.count)
                Tab("Topics", systemImage: "tray", value: AppModel.Tab.topics) {
                    NavigationStack(path: $model.path) {
                        TopicListView(app: model, model: model.topics)
                            .navigationDestination(for: String.self) {
                                FeedView(model: FeedModel(client: model.client, topicID: $0)).id($0)
                            }
                    }
                }
            }
            .task { await model.topics.observe() }
            .task { await model.incidents.observe() }
        }
    }
#endif
