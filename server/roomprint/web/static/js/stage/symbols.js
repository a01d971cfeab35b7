// Small shapes by the thousand. Each is drawn once and then stamped, which is far quicker than a path each.

/** @param {number} corners @param {number} turn @param {number} reach @param {number} [inner] of every other corner */
function star(corners, turn, reach, inner = reach) {
  const points = Array.from({ length: corners }, (_, at) => {
    const [angle, radius] = [2 * Math.PI * (at / corners + turn), at % 2 ? inner : reach];
    return `${(radius * Math.sin(angle)).toFixed(2)} ${(-radius * Math.cos(angle)).toFixed(2)}`;
  });
  return `M${points.join("L")}z`;
}

/** SVG paths of radius 1 or so. With seven colours, 42 zones differ in more than colour from their neighbours. */
export const SHAPES = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  star(3, 0, 1.35),
  star(4, 1 / 8, 1.25),
  star(4, 0, 1.3),
  star(3, 1 / 2, 1.35),
  star(10, 0, 1.45, 0.7),
];

/** @type {Map<string, ImageBitmap>} */
const stamps = new Map();

/**
 * A function that puts one shape at a pixel.
 * @param {Pen} pen @param {{fill: string, radius: number, shape?: number, outline?: string}} look
 * @returns {(pixel: Point) => void}
 */
export function stamper(pen, { fill, radius, shape = 0, outline }) {
  const ratio = devicePixelRatio;
  const half = Math.ceil((radius * 1.45 + 1) * ratio);
  const key = [fill, radius, shape, outline, ratio].join();
  let stamp = stamps.get(key);
  if (!stamp) {
    const canvas = new OffscreenCanvas(2 * half, 2 * half);
    const own = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const path = new Path2D(SHAPES[shape]);
    own.setTransform(radius * ratio, 0, 0, radius * ratio, half, half);
    Object.assign(own, { fillStyle: fill, strokeStyle: outline, lineWidth: 2 / radius, lineJoin: "round" });
    if (outline) own.stroke(path);
    own.fill(path);
    stamp = canvas.transferToImageBitmap();
    stamps.set(key, stamp);
  }
  const side = (2 * half) / ratio;
  // On whole pixels, a stamp is copied and not resampled.
  return ([x, y]) =>
    pen.drawImage(
      stamp,
      (Math.round(x * ratio) - half) / ratio,
      (Math.round(y * ratio) - half) / ratio,
      side,
      side,
    );
}
