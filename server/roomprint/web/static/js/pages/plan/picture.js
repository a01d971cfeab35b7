import { Problem } from "../../api.js";

// The longer side of a drawn SVG: sharp on a large screen, and a few hundred kilobytes.
const SVG_PIXELS = 3000;
// The server's limit on a plan.
const MOST_BYTES = 20 * 2 ** 20;

/**
 * A file as the server takes it. An SVG is drawn through an <img>, where it can neither run a script nor
 * fetch anything, and only the pixels are sent.
 * @param {File} file @returns {Promise<Blob>}
 */
export async function uploadable(file) {
  if (file.size > MOST_BYTES) throw new Problem("A plan is at most 20 MiB. Scale it down.");
  if (file.type !== "image/svg+xml" && !/\.svg$/i.test(file.name)) return file;
  const image = new Image();
  image.src = await dataUrl(new Blob([file], { type: "image/svg+xml" }));
  await image.decode().catch(() => {
    throw new Problem(`${file.name} is not a whole SVG picture. Export it again, or as a PNG.`);
  });
  const factor = SVG_PIXELS / Math.max(image.naturalWidth, image.naturalHeight);
  const [width, height] = [image.naturalWidth, image.naturalHeight].map((side) => Math.round(side * factor));
  if (!width || !height) throw new Problem(`${file.name} has no size. Give it a width and a height.`);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, width, height);
  return new Promise((resolve, reject) => {
    canvas.toBlob((png) => (png ? resolve(png) : reject(new Problem(`${file.name} could not be drawn.`))));
  });
}

/** Unlike a blob's address, this is of no origin, so the picture shares nothing with the page. @param {Blob} blob @returns {Promise<string>} */
function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Problem("The file could not be read."));
    reader.readAsDataURL(blob);
  });
}
