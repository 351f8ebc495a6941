// Shapes that the service worker does not have.

/** A view of what only the server knows. */
interface Remote {
  element: HTMLElement;
  reload(): Promise<void>;
  redraw(): void;
}
