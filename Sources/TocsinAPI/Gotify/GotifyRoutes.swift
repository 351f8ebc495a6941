import TocsinEventLoop

/// Publishing as Gotify has it.
@CoreActor
struct GotifyRoutes {
    init(_ services: Services) {}

    var routes: [Route] { [] }
}
