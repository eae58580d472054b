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
  cluster?: { ok: boolean; current: boolean; polledBy: string[] };
}

/** In a cluster. */
interface Owned {
  owner?: string;
  stranded?: string;
}

interface ClusterMember {
  name: string;
  state: "live" | "draining" | "silent" | "lost";
  role: string;
  release: string;
  leaseSeconds: number;
  leaseSecondsLeft: number | null;
  heardAt: string;
  cap: number | null;
  owned: number;
  active: number;
  queued: number;
  reads: string[];
  standsByFor: Record<string, string>;
  today: { tokens: number; workingSeconds: number; knownCost: number };
}

interface Cluster {
  name: string;
  member: string;
  ok: boolean;
  detail: string;
  current: boolean;
  heardAt: string | null;
  relay: { pending: number };
  members: ClusterMember[];
  items: (Owned & { ref: string })[];
  unclaimed: string[];
}

interface Daemon extends Stamped {
  daemon: string;
  enabled: boolean;
  state: string;
  detail: string;
  startedAt: string;
  lastCycleAt: string;
}

interface Attention extends Stamped {
  workItem: string;
  kind: string;
  detail: string;
  at?: string;
  default?: string;
}

interface PermissionRequest extends Stamped {
  id: string;
  workItem: string;
  session: string;
  tool: string;
  input: string;
  whole: boolean;
  at: string;
}

/** Something that a person is to answer. */
interface Need extends Attention {
  request?: PermissionRequest;
}

interface AgentStatus {
  state: string;
  since: string | null;
  detail: string;
}

interface Session extends Stamped, Owned {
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
  gate?: {
    node: string;
    kind: string;
    answer: string;
    pullRequest?: string;
    refused?: string;
  } | null;
  tokens?: number | null;
  overBudget?: string;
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
  autoStart: boolean;
  agentState?: string;
  agentDetail?: string;
  died?: boolean;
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
  outcome?: "done" | "queued" | "kept";
  output?: string;
  kept?: Kept[];
  delivered?: boolean;
  passed?: boolean;
  detail?: string;
  sessions?: { outcome: string; detail: string; dropped?: number }[];
}

interface Kept {
  path: string;
  why: string;
}

interface RefusedHost {
  host: string;
  at: string;
  reason: string;
  fix: string;
  routine: boolean;
}

interface Details {
  description?: string | null;
  kept?: Kept[];
  refusedHosts?: RefusedHost[];
}

interface Labelled extends Stamped {
  ref: string;
  url: string;
  title: string;
  author: string | null;
  trusted: boolean;
  live: boolean;
}

/** A repository whose labelled issues could not be listed. */
interface Unlisted extends Stamped {
  repository: string;
  error: string;
}

interface ChangedFile {
  path: string;
  renamedFrom: string | null;
  untracked: boolean;
  added: number | null;
  removed: number | null;
  patch: string | null;
}

interface Diff {
  base: string;
  files: ChangedFile[];
  totalFiles: number;
}

interface MarkdownNode {
  kind: string;
  text?: string;
  url?: string;
  number?: number;
  children?: MarkdownNode[];
}

interface PullRequest {
  ref: string;
  url: string;
  title: string;
  stage: "open" | "merged" | "closed";
  draft: boolean;
  mergeable: boolean | null;
  checks: {
    state: "pending" | "failed" | "passed" | "absent" | "unreadable";
    passed: string[];
    skipped: string[];
    failed: string[];
    running: string[];
  };
  review: "awaited" | "approved" | "changes-requested";
  usage?: Usage;
}

interface Usage {
  tokens: number;
  workingSeconds: number;
  cost: number | null;
  knownCost: number;
}

interface UsageRow extends Usage, Stamped {
  key: string;
  title: string;
}

interface Receipt {
  pullRequest: string;
  head: string;
  startedBy: string | null;
  harness: string;
  model: string | null;
  confined: boolean | null;
  checks: string[];
  tokens: number | null;
}

interface ReportRow extends Stamped, Owned {
  section: "ready" | "needs-you" | "working" | "queued" | "merged";
  ref: string;
  url: string;
  title: string;
  summary: string;
  action: string | null;
  asked: string[];
  queuePosition: number | null;
  blockedBy: string[];
  blockerUrls?: string[];
  pullRequests: PullRequest[];
  receipt: Receipt | null;
  usage?: Usage | null;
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
  permissions: PermissionRequest[];
  report: ReportRow[];
  labelled: { value?: (Labelled | Unlisted)[]; error?: string };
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
