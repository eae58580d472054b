// The parts of the API's answers that the dashboard reads. Only the type checker loads this file.

/** A manager stamps each row with the instance that holds it. */
interface Stamped {
  instance?: string;
}

interface Observation {
  kind: string;
  subject: string;
  detail: string;
  fix: string;
}

interface Health {
  status: "ok" | "degraded";
  version: string;
  ingresses: { name: string; enabled: boolean; state: string; detail: string }[];
  observations?: Observation[];
}

interface Daemon extends Stamped {
  daemon: string;
  startedAt: string;
  lastCycleAt: string;
}

interface Attention extends Stamped {
  workItem: string;
  kind: string;
  detail: string;
  at?: string;
}

interface AgentStatus {
  state: string;
  since: string | null;
  detail: string;
}

interface Session extends Stamped {
  ref: string;
  url: string;
  status: string;
  harness: string;
  model?: string;
  cwd: string;
  createdAt: string;
  lastEventAt: string | null;
  agent?: AgentStatus | null;
  title?: string;
  control?: object | null;
  gate?: { pullRequest?: string } | null;
  tokens?: number | null;
  queuePosition?: number | null;
  blockedBy?: string[];
  pullRequests?: { workItem: { ref: string }; url: string; status: string }[];
}

interface Rail {
  loop: string;
  currentNode: string;
  parked: { node: string; reason: string } | null;
  nodes: { node: string; status: "done" | "current" | "ahead" | "skipped"; human: boolean }[];
}

interface WorkItem extends Stamped {
  ref: string;
  url: string;
  title?: string;
  control?: { command: string; actor: string; requestedAt: string } | null;
  ended?: { reason: string; outcome: string; at: string } | null;
  graph?: Rail | null;
}

interface Standing extends Stamped {
  name: string;
  ref: string;
  declared: boolean;
  description: string;
  harness: string;
  cwd: string;
  running: boolean;
  startedAt: string;
  agentState?: string;
}

interface InboxRow {
  id: number;
  state: string;
  kind: string;
  actor: string | null;
  excerpt: string;
  note: string;
  acceptedAt: string;
}

interface Member {
  name: string;
  url: string;
  state: string;
  version: string;
  mode: string;
  managedCount: number;
  sessionCount: number;
  detail?: string;
}

interface Fleet {
  role: string;
  name: string;
  instances: Member[];
}

interface LogRecord extends Stamped {
  ts: string;
  source: string;
  event: string;
  level: string;
  work_item?: string;
  work_items?: string[];
  [field: string]: unknown;
}

interface Transcript {
  totalLines: number;
  truncated: boolean;
  /** The harness's own lines, whose shapes nobody promises. */
  entries: any[];
}

/** What an operation answers besides its result. */
interface Outcome {
  exitCode?: number;
  messages?: { stream: string; text: string }[];
  sessions?: { outcome: string; detail: string }[];
  ok?: boolean;
  delivered?: boolean;
}

/** What every screen may draw from. */
interface Board {
  health: Health;
  daemons: Daemon[];
  attention: Attention[];
  sessions: Session[];
  workItems: WorkItem[];
  /** How many records were not fetched. None of them is in progress. */
  unlisted: number;
  standing: Standing[];
  fleet: Fleet;
}

interface Route {
  screen: string;
  /** The work item or standing session that the screen is about, or "". */
  subject: string;
  query: URLSearchParams;
}

interface View<Data> {
  /** Fetches what the screen needs beyond the board. */
  load?(route: Route, board: Board): Promise<Data>;
  /** `data` is undefined until it has loaded. */
  view(board: Board, route: Route, data?: Data): Element;
  /** The ref whose transcript the screen shows. */
  watches?(route: Route): string;
}
