// The parts of the server's answers that the pages use. Each has the name of its model in the server, and a
// test holds its fields against that model's.

declare namespace Api {
  type Radio = "wifi" | "ble";
  type Mode = "capture" | "beacon" | "idle";
  type Role = "admin" | "read" | "survey" | "monitor" | "hub" | "join";
  type State = "present" | "unsure" | "stale" | "away" | "unavailable" | "outside";

  /** The routes that answer with one list, by path. */
  type Lists = {
    floors: FloorInfo;
    zones: ZoneInfo;
    groups: ZoneGroup;
    monitors: MonitorInfo;
    surveys: SurveyInfo;
    maps: MapInfo;
    jobs: JobInfo;
    devices: RegisteredDevice;
    rules: RuleInfo;
    corrections: CorrectionInfo;
    notifiers: NotifierInfo;
    webhooks: WebhookInfo;
    tokens: TokenInfo;
    accounts: AccountInfo;
    walks: Walk;
    estimates: Estimate;
    "opt-outs": OptOutInfo;
    "self-survey": SelfSurveyInfo;
    coverage: CoveredPoint;
  };

  interface Whoami {
    role: Role;
    account: string | null;
    strangers: boolean;
    site: string | null;
    time: number;
  }
  interface SiteInfo {
    name: string;
    maps: Partial<Record<Radio, number>>;
    needs: Partial<Record<Radio, MapNeeds>>;
    counts: Record<"floors" | "zones" | "monitors" | "devices" | "surveys" | "corrections", number>;
    settings: SiteSettings;
    etag: string;
  }
  interface MapNeeds {
    building: boolean;
    error: string | null;
    waiting: Waiting | null;
    unsurveyed_zones: string[];
    walk_again: WalkAgain[];
  }
  interface WalkAgain {
    monitor: string;
    zones: string[];
  }
  interface SiteSettings {
    time_zone: string;
    opening_hours: string | null;
    retention: Retention;
    away_after_s: number | null;
    wifi_channels: number[];
    doorways: string[][];
    self_survey_hours: number | null;
  }
  interface Retention {
    history_days: number;
    enrolled_days: number;
    strangers_minutes: number;
  }

  interface FloorInfo {
    name: string;
    plan: PlanInfo | null;
    scale: Scale | null;
    etag: string;
  }
  interface PlanInfo {
    width: number;
    height: number;
    digest: string;
  }
  interface Scale {
    metres_per_pixel: number;
    origin_x: number;
    origin_y: number;
    y_up: boolean;
  }
  interface ZoneInfo {
    name: string;
    floor: string | null;
    polygon: Point[] | null;
    capacity: number | null;
    groups: string[];
    etag: string;
  }
  interface Doorways {
    doorways: string[][];
    listed: boolean;
    touching: string[][];
  }
  interface MonitorInfo {
    name: string;
    hub: string | null;
    label: string | null;
    zone: string | null;
    floor: string | null;
    x: number | null;
    y: number | null;
    changed: number | null;
    installation: Installation;
    agent: AgentInfo | null;
    radios: RadioInfo[];
    etag: string;
  }
  interface Installation {
    state:
      | "not installed"
      | "code issued"
      | "code expired"
      | "joined"
      | "installed"
      | "token revoked"
      | "token expired";
    joined: number | null;
    code_expires: number | null;
    problem: string | null;
    fix: string | null;
  }
  interface RadioInfo {
    radio: Radio;
    mode: Mode;
    mode_until: number | null;
    status: "up" | "down" | "never seen";
    listening: boolean;
    last_contact: number | null;
    gain_db: number;
    learned_gain_db: number;
    learning: Learning | null;
    problem: string | null;
    fix: string | null;
    own_addresses: string[];
    channel_votes: number[];
    health: Health | null;
  }
  interface Learning {
    learned: string[];
    remaining: string[];
  }
  interface Health {
    mode: Mode;
    takes_orders: boolean;
    frames_per_s: number;
    channels: number[];
    tune_s: number | null;
    listening_share: number | null;
    spooled: number;
    dropped: number;
  }
  interface HubJoinCode {
    code: string;
    server: string;
    warning: string | null;
  }
  interface JoinCode {
    command: string;
    warning: string | null;
  }

  interface RowLabel {
    row: number;
    zone: string | null;
    floor: string | null;
    x: number | null;
    y: number | null;
  }
  interface SurveyInfo {
    id: number;
    radio: Radio;
    name: string;
    source: string;
    created: number;
    enabled: boolean;
    excluded_rows: number[];
    relabelled_rows: RowLabel[];
    fingerprints: number;
    zones: string[];
    warnings: string[];
    etag: string;
  }
  interface Walk {
    id: number;
    radio: Radio;
    device: string | null;
    state: "open" | "finished";
    fingerprints: number;
    marks: Mark[];
    beacons: Beacon[];
    heard: Record<string, number>;
    zones: ZoneCoverage[];
    points: CoveredPoint[];
  }
  interface Mark {
    id: string;
    kind: "stay" | "move" | "pause";
    zone?: string | null;
    floor?: string | null;
    x?: number | null;
    y?: number | null;
    age?: number;
    seconds?: number | null;
  }
  interface Beacon {
    monitor: string;
    beaconing: boolean;
  }
  interface ZoneCoverage {
    zone: string;
    fingerprints: number;
    visits: number;
    enough: boolean;
  }
  interface CoveredPoint {
    floor: string | null;
    x: number;
    y: number;
    fingerprints: number;
  }
  interface SelfSurveyInfo {
    id: number;
    radio: Radio;
    state: "running" | "done";
    started: number;
    ends: number;
    result: Result | null;
  }
  interface Result {
    monitors: string[];
    links: LinkInfo[];
    gains_db: Record<string, number>;
    gains_applied: boolean;
    findings: Record<string, string>;
    heard_nobody: string[];
    compared: string[];
    note: string | null;
  }
  interface LinkInfo {
    sender: string;
    listener: string;
    rssi: number;
  }

  interface MapInfo {
    radio: Radio;
    version: number;
    created: number;
    active: boolean;
    pinned: boolean;
    problems: MapProblem[];
    fingerprints: number;
    surveys: Origin[];
    coverage: Record<string, CoverageInfo>;
    etag: string;
  }
  interface MapProblem {
    kind: string;
    message: string;
    surveys: number[];
  }
  interface Waiting {
    version: number;
    problems: MapProblem[];
  }
  interface Effects {
    version: number;
    changes: string[];
    notes: string[];
    undo: number | null;
  }
  interface Origin {
    id: number;
    offset: number;
  }
  interface CoverageInfo {
    fingerprints: number;
    visits: number;
  }
  interface JobInfo {
    id: number;
    kind: string;
    radio: Radio;
    options: { version?: number | null };
    state: "queued" | "running" | "done" | "failed";
    step: string;
    progress: number;
    created: number;
    error: string | null;
  }

  interface DeviceInfo {
    name: string;
    address: string | null;
    has_irk: boolean;
    fixture: boolean;
    carried: boolean;
    away_after_s: number | null;
    usual_pause_s: number | null;
    never_heard: boolean;
    warning: string | null;
    etag: string;
  }
  interface Window {
    seconds_left: number;
    candidates: Candidate[];
  }
  interface Candidate {
    address: string;
    radio: Radio;
    rssi: number;
    warning: string | null;
  }
  interface OptOutInfo {
    id: number;
    address: string | null;
    has_irk: boolean;
    note: string;
    warning: string | null;
  }
  interface AccountInfo {
    name: string;
    role: Role;
    site: string | null;
    strangers: boolean;
    created: number;
  }
  interface NewSession {
    token: string;
    browser_key: string;
  }
  interface AuditInfo {
    id: number;
    time: number;
    last: number;
    count: number;
    who: string;
    kind: "change" | "read" | "sign-in" | "refused";
    action: string;
    request: string;
    details: Record<string, unknown>;
    site: string | null;
    device: string | null;
  }
  interface TokenInfo {
    strangers: boolean;
    id: number;
    role: Role;
    site: string | null;
    monitor: string | null;
    label: string;
    created: number;
    expires: number | null;
  }

  interface EstimatePage {
    estimates: Estimate[];
    unavailable: string[];
  }
  interface Estimate {
    device: string;
    kind: "enrolled" | "stable" | "randomised";
    state: State;
    zone: string | null;
    floor: string | null;
    x: number | null;
    y: number | null;
    confidence: number;
    radius_m: number | null;
    age_s: number | null;
    time: number;
  }
  interface ExplainedEstimate extends Estimate {
    runners_up: RunnerUp[];
    heard: Record<string, number>;
    not_heard: string[];
    not_listening: string[];
    never_heard: boolean;
  }
  interface CorrectionInfo {
    id: number;
    device: string;
    zone: string;
    until: number;
    reach: "replaced" | "device" | "enrolled" | "map";
  }
  interface RunnerUp {
    zone: string;
    confidence: number;
  }
  interface Occupancy {
    window_s: number;
    zones: ZoneCount[];
    unplaced: number;
  }
  interface ZoneCount {
    zone: string;
    floor: string | null;
    devices: number;
    enrolled: number;
    stable: number;
    randomised: number;
  }
  interface EventInfo {
    id: number;
    time: number;
    kind: "enter" | "leave" | "monitor_down" | "monitor_up";
    device: string | null;
    zone: string | null;
    monitor: string | null;
  }
}
