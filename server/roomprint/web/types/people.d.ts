// Head counts, and the people estimated from them.

declare namespace Api {
  interface HeadCountInfo {
    id: number;
    zone: string;
    time: number;
    people: number;
    devices: number;
  }
  interface ZoneCount {
    people: number | null;
    people_low: number | null;
    people_high: number | null;
  }
  interface PeriodUse {
    people: number | null;
    people_low: number | null;
    people_high: number | null;
  }
}
