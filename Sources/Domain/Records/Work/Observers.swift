import TocsinEventLoop

/// Those who want to hear of an event. They are told in the order in which they were added.
@CoreActor
package final class Observers<Event> {
    private var observers: [@CoreActor (Event) -> Void] = []

    package init() {}

    package func add(_ observer: @escaping @CoreActor (Event) -> Void) { observers.append(observer) }

    package func tell(_ event: Event) {
        for observer in observers { observer(event) }
    }
}
