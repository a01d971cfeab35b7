// Alerts, their rules and their receivers, and the asset register, named and tested as in api.d.ts.

declare namespace Api {
  type RuleKind = "entered" | "left" | "stayed" | "unseen" | "over_capacity" | "monitor_down";

  interface RuleInfo {
    name: string;
    kind: RuleKind;
    enabled: boolean;
    devices: string[];
    tags: string[];
    zones: string[];
    groups: string[];
    monitors: string[];
    for_s: number;
    limit: number | null;
    hours: string | null;
    notifiers: string[] | null;
    warning: string | null;
    etag: string;
  }
  interface AlertInfo {
    id: number;
    rule: string;
    state: "open" | "acknowledged" | "closed";
    message: string;
    device: string | null;
    opened: number;
    acknowledged: number | null;
    acknowledged_by: string | null;
    closed: number | null;
    closed_because: "cleared" | "by_hand" | "no_longer_applies" | null;
  }
  interface NotifierInfo {
    name: string;
    service: string;
    waiting: number;
    error: string | null;
    etag: string;
  }
  interface WebhookInfo {
    name: string;
    url: string;
    kinds: string[];
    devices: string[];
    tags: string[];
    zones: string[];
    groups: string[];
    waiting: number;
    error: string | null;
    warning: string | null;
    etag: string;
  }
  interface RegisteredDevice extends DeviceInfo {
    type: string | null;
    tags: string[];
    notes: string;
    battery: { percent: number | null; volts: number | null; time: number } | null;
    state: State;
    last_seen: { zone: string | null; time: number } | null;
  }
  interface DeviceImport {
    added: string[];
    changed: string[];
    unchanged: number;
    bad_rows: { place: string; name: string | null; problem: string }[];
    warnings: string[];
  }
}
