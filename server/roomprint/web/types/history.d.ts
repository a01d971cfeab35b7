// History's answers. Each has the name of its model in the server, as in api.d.ts.

declare namespace Api {
  interface ZoneGroup {
    name: string;
    zones: string[];
  }
  interface PeriodUse {
    start: number;
    end: number;
    zone: string | null;
    seconds: number;
    listened_s: number;
    mean: number | null;
    peak: number | null;
    peak_time: number | null;
    in_use: number | null;
    capacity: number | null;
    utilisation: number | null;
  }
  interface HourlyUse {
    weekday: number | null;
    hour: number | null;
    mean: number | null;
  }
  interface StayInfo {
    id: number;
    zone: string;
    start: number;
    end: number | null;
    ended_by: "moved" | "silence" | "outage" | null;
    destination: string | null;
    since: number;
    until: number;
    seconds: number;
  }
  interface Dwell {
    zone: string | null;
    device: string | null;
    stays: number;
    seconds: number;
    median_s: number;
  }
  interface Flow {
    origin: string;
    destination: string;
    moves: number;
    devices: number;
  }
  interface Gap {
    zone: string;
    start: number;
    end: number;
  }
}
