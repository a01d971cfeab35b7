// Text that a spreadsheet would run as a formula. The server's tables are guarded in the same way.
const FORMULA = /^(?!-$|[-+]?\d+(\.\d+)?(e[-+]?\d+)?$)'*\s*[=+\-@]/;
// Long enough for the browser to have begun saving.
const KEPT_MS = 60000;

/** @param {string | number | null} value */
function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${(FORMULA.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

/** @param {string[]} header @param {(string | number | null)[][]} rows */
export function csv(header, rows) {
  return [header.join(","), ...rows.map((row) => row.map(cell).join(",")), ""].join("\r\n");
}

/** @param {string} name @param {Blob | string} content text gets the mark by which Excel knows UTF-8 */
export function save(name, content) {
  // With its own type, a file of HTML could be opened as a page of this server.
  const file = new Blob(typeof content === "string" ? ["\ufeff", content] : [content], {
    type: "application/octet-stream",
  });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}
