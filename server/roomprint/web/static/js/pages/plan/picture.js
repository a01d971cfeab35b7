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
  return drawn(width, height, "image/png", (pen) => pen.drawImage(image, 0, 0, width, height));
}

/** A quarter turn to the left. @param {Blob} picture */
export async function turned(picture) {
  const bitmap = await createImageBitmap(picture);
  return drawn(bitmap.height, bitmap.width, picture.type, (pen) => {
    pen.setTransform(0, -1, 1, 0, 0, bitmap.width);
    pen.drawImage(bitmap, 0, 0);
  });
}

/** The step that stores a picture as a floor's plan. @param {string} floor its path @param {Blob} picture @returns {Promise<import("../../api.js").Step>} */
export async function planStep(floor, picture) {
  const url = await dataUrl(picture);
  return ["PUT", `${floor}/plan`, { picture: url.slice(url.lastIndexOf(",") + 1) }];
}

/** @param {number} width @param {number} height @param {string} type @param {(pen: Pen) => void} paint @returns {Promise<Blob>} */
async function drawn(width, height, type, paint) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  if (pen) paint(pen);
  const picture = await new Promise((resolve) => canvas.toBlob(resolve, type));
  if (!pen || !picture) throw new Problem("This browser cannot draw so large a picture.");
  return picture;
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
