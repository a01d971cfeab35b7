// Monitors' agents and their upgrades, named and tested as in api.d.ts.

declare namespace Api {
  interface AgentInfo {
    out_of_date: boolean;
    problem: string | null;
    fix: string | null;
  }
  interface AgentUpgradeInfo {
    monitor: string;
    state: "waiting" | "upgrading" | "upgraded" | "failed" | "skipped";
    problem: string | null;
    fix: string | null;
  }
  interface Rollout {
    state: "none" | "running" | "stopped" | "finished";
    upgrades: AgentUpgradeInfo[];
  }
}
