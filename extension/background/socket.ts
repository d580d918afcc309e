/** The connection to the backend: pairing, reconnecting, and resending what it has not stored yet. */
import { type Connection, isLive } from "../internal";
import { storedPairing } from "../pairing";
import { PROTOCOL_VERSION, type Protocol, type Status } from "../protocol.gen";

type Outgoing = Protocol["from_extension"];
type Incoming = Protocol["from_backend"];

/** How often to ping, since Chrome stops a service worker after 30 s without a message. */
const PING_MS = 20_000;
const RETRY_MS = 2000;
const POLICY_VIOLATION = 1008;

export class Socket {
  connection: Connection = "connecting";
  private socket: WebSocket | null = null;
  private attempt = 0;
  private retry: ReturnType<typeof setTimeout> | undefined;
  /** The user's events, kept until the backend has them, and across a stop of the service worker. */
  private unstored: Extract<Outgoing, { episode_id: string }>[] = [];
  readonly ready: Promise<unknown>;
  /** Settles once the events so far would outlast the worker. */
  kept: Promise<unknown> = Promise.resolve();

  constructor(
    restored: Promise<void>,
    private readonly status: () => Status | null,
    private readonly onMessage: (message: Incoming) => void,
    private readonly onChange: () => void,
  ) {
    const recalled = chrome.storage.session.get<{ unstored?: Socket["unstored"] }>("unstored");
    this.ready = Promise.all([
      restored,
      recalled.then(({ unstored = [] }) => this.keep([...unstored, ...this.unstored])),
    ]);
    chrome.storage.local.onChanged.addListener((changes) => void ("pairing" in changes && this.connect()));
    setInterval(() => this.send({ type: "ping" }), PING_MS);
    void this.connect();
  }

  send(message: Outgoing): void {
    if ("episode_id" in message) this.keep([...this.unstored, message]);
    if (this.connection === "connected") this.write(message);
  }

  private keep(unstored: Socket["unstored"]): void {
    this.unstored = unstored;
    this.kept = chrome.storage.session.set({ unstored });
  }

  private hello(profile: string): void {
    const status = this.status();
    // A task that was stopped while the socket was closed may still have corrections to deliver.
    const unfinished =
      status && (isLive(status) || this.unstored.some(({ episode_id }) => episode_id === status.episode_id));
    const running = unfinished ? { episode_id: status.episode_id, phase: status.phase } : null;
    const shown = unfinished ? null : (status?.episode_id ?? null);
    const features = ["inspect", "rejoin", "forget", "edit", "offer", "log_from", "new_tab", "notify"];
    this.write({ type: "hello", protocol: PROTOCOL_VERSION, profile, features, running, shown });
  }

  private write(message: Outgoing): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    // Pages can hold half of a surrogate pair, which is not valid in JSON's UTF-8.
    this.socket.send(JSON.stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value)));
  }

  private become(connection: Connection): void {
    this.connection = connection;
    this.onChange();
  }

  private async connect(): Promise<void> {
    const attempt = ++this.attempt;
    await this.ready;
    const [pairing, stored] = await Promise.all([
      storedPairing(),
      chrome.storage.local.get<{ profile?: string }>("profile"),
    ]);
    if (attempt !== this.attempt) return;
    clearTimeout(this.retry);
    if (this.socket) {
      this.socket.onclose = null;
      this.socket.close();
      this.become("connecting");
    }
    if (!pairing) return this.become("unpaired");
    const profile = stored.profile ?? crypto.randomUUID();
    void chrome.storage.local.set({ profile });

    // A browser's socket takes no headers. As a subprotocol, the token stays out of URLs and so out of logs.
    this.socket = new WebSocket(`ws://127.0.0.1:${pairing.port}/ws`, ["backseat", `token.${pairing.token}`]);
    this.socket.onopen = () => this.hello(profile);
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    this.socket.onclose = ({ code }) => {
      this.socket = null;
      this.become(code === POLICY_VIOLATION ? "incompatible" : "unreachable");
      this.retry = setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  private receive(message: Incoming): void {
    if (message.type === "stored") this.keep(this.unstored.filter(({ id }) => id !== message.event_id));
    if (message.type === "welcome") {
      this.connection = "connected";
      for (const event of this.unstored) this.write(event);
    }
    this.onMessage(message);
  }
}
