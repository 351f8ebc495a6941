// The app's own shapes that several files use, and what the oldest supported compiler lacks.

interface Session {
  token: string;
  user: User;
}

/** How far a copy has followed the feed. */
interface Position {
  /** Is drawn anew at each reset. When the rebuild ends, the changes of other epochs are dropped. */
  epoch: string;
  cursor?: string;
  isRebuilding: boolean;
}

type Stored<Base extends Change = Change> = Base & { epoch: string; storedAt: number };

interface OutboxItem {
  id?: number;
  kind: "read" | "ack";
  topicId: string;
  messageIds: string[];
  /** Set when the messages are all that a topic had up to this cursor. The latest then come first. */
  cursor?: string;
  /** Why a node refused it. It is then not sent again by itself. */
  refusal?: string;
}

interface Settings {
  session: Session;
  position: Position;
  /** Is there once notifications have been turned on. Without an id, the browser could not subscribe. */
  device: { id?: string };
  /** Messages may have expired unseen. */
  gap: boolean;
  /** Old messages have been dropped for want of room. */
  trimmed: boolean;
}

/** One card of a feed: a message, or the messages of an incident, oldest first. */
interface Entry {
  id: string;
  messages: Message[];
  latest: Message;
  /** The latest message that calls for an acknowledgement. */
  page?: Message;
}

interface Incident {
  state: "firing" | "acknowledged" | "resolved" | "unanswered";
  isOpen: boolean;
  acknowledgement?: Acknowledgement;
  /** The acknowledgement was made here, and no node has it yet. */
  isWaiting: boolean;
}

interface Navigator {
  setAppBadge?(count: number): Promise<void>;
}

interface WorkerNavigator {
  setAppBadge?(count: number): Promise<void>;
}

interface ServiceWorkerRegistration {
  sync?: { register(tag: string): Promise<void> };
}

declare const trustedTypes:
  | { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string } }
  | undefined;

interface String {
  toWellFormed?(): string;
}

declare namespace Intl {
  function supportedValuesOf(key: "timeZone"): string[];
}

interface AbortController {
  abort(): void;
}
