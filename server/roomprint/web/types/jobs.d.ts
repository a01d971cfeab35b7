// The results of jobs, named and tested as in api.d.ts.

declare namespace Api {
  interface Diagnosis {
    verdict: Verdict;
    advice: Advice[];
    survey: Size;
    evaluation: Evaluation | null;
    overlaps: Overlap[];
    outliers: Outlier[];
    monitors: MonitorValue[];
    proposed_zones: ProposedZone[];
    notes: string[];
    warnings?: string[]; // a diagnosis from an earlier release has none
  }
  interface Range {
    low: number;
    high: number;
  }
  interface Verdict {
    grade: "good" | "fair" | "poor" | "unjudged";
    sentence: string;
    tracking: string;
  }
  interface Size {
    rows: number;
    zones: number;
    monitors: number;
  }
  interface Advice {
    kind: string;
    sentence: string;
    gain: Improvement | null;
    zones: string[];
    rows: number[];
    position: Position | null;
  }
  interface Improvement {
    measure: string;
    before: number | null;
    after: number;
  }
  interface Position {
    floor: string;
    x: number;
    y: number;
  }
  interface Overlap {
    zones: [string, string];
    share: number;
    can_merge?: boolean;
  }
  interface Outlier {
    row: number;
    zone: string;
    looks_like_zone: string;
    reason: string;
  }
  interface MonitorValue {
    monitor: string;
    heard: number;
    accuracy_lost: number | null;
    error_added_m: number | null;
    spare: boolean;
  }
  interface ProposedZone {
    name: string;
    floor: string;
    rows: number[];
    polygon: Point[];
    accuracy: number | null;
  }
  interface Evaluation {
    accuracy: number | null;
    error: PositionError | null;
    zones: ZoneScore[];
    accuracy_range: Range | null;
    floor_accuracy: number | null;
    expected_error_m: number | null;
    mean_error_range_m: Range | null;
  }
  interface PositionError {
    mean_m: number;
  }
  interface ZoneScore {
    zone: string;
    rows: number;
    visits: number;
    accuracy: number | null;
  }
  interface Preview {
    changed_share: number;
    changes: { active_zone: string | null; tried_zone: string | null; device_seconds: number }[];
    active: Behaviour;
    tried: Behaviour;
  }
  interface Behaviour {
    version: number;
    zone_changes: number;
    mean_confidence: number;
  }
  interface Comparison {
    verdict: "better" | "worse" | "mixed" | "unclear";
    summary: string;
    changes: MeasureChange[];
    differences: string[];
    before: Evaluation;
    after: Evaluation;
  }
  interface MeasureChange {
    measure: "accuracy" | "floor_accuracy" | "mean_error_m";
    before: number;
    after: number;
    verdict: "better" | "worse" | "unclear";
  }
  interface Views {
    rows: Rows;
    zones: ZoneStyle[];
    projections: Projection[];
    plan_maps: PlanMap[];
  }
  interface Rows {
    row: number[];
    zone: string[];
    floor: string[];
    x: (number | null)[];
    y: (number | null)[];
  }
  interface ZoneStyle {
    zone: string;
  }
  interface Projection {
    title: string;
    view: View;
    zoom: boolean;
    purity: number | null;
    perplexity?: number | null;
    how_to_read?: string;
    index: number[];
    coordinates: Point[];
  }
  interface View {
    method: string;
    vectors: string;
    dimensions: number;
  }
  interface PlanMap {
    zoom: boolean;
    index: number[];
    coordinates: number[][];
    colours: string[];
  }
}
