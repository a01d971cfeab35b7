// Predicted accuracy, named and tested as in api.d.ts.

declare namespace Api {
  interface PredictionInfo {
    note: string;
    monitors: number;
    accuracy: number;
    zones: ZonePrediction[];
    suggestions: Suggestion[];
    curve: CurvePoint[];
  }
  interface ZonePrediction {
    zone: string;
    accuracy: number;
    accuracy_after: number;
    unheard: number;
    confused_with: string | null;
  }
  interface Suggestion {
    zone: string;
    floor: string;
    x: number;
    y: number;
    accuracy: number;
  }
  interface CurvePoint {
    monitors: number;
    accuracy: number;
  }
}
