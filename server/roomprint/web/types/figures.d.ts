// The held-out figures of a verdict and a comparison. These add to the interfaces in jobs.d.ts.

declare namespace Api {
  interface Range {
    low: number;
    high: number;
  }
  interface Verdict {
    tracking: string;
  }
  interface Evaluation {
    accuracy_range: Range | null;
    floor_accuracy: number | null;
    mean_error_range_m: Range | null;
  }
  interface Comparison {
    before: Evaluation;
    after: Evaluation;
  }
}
