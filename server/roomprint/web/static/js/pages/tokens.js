// The tokens of a site, and those for every site.

import { button, check, copyable, field, iconButton, numberInput, textInput } from "../ui/controls.js";
import { ask, askFirst, Dialog, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { card, prose, table } from "../ui/parts.js";
import { rightsCell, rightsFields, rightsOf } from "./rights.js";

/** @param {Page} page @param {() => Promise<unknown>} refresh */
export async function tokensCard(page, refresh) {
  const { server, who } = page.session;
  const [ofSite, ofServer] = await Promise.all([
    page.api.list("tokens"),
    who.site ? [] : server.list("tokens"),
  ]);

  /** @param {Api.TokenInfo} token */
  function row(token) {
    const everywhere = token.site === null;
    const label = token.monitor ?? (token.label || `token ${token.id}`);
    const text = prose(
      "Whatever uses it is shut out at once. If that is this browser, you are signed out; `roomprint admin-token`, run where the server runs, prints a new admin token.",
    );
    const revoke = () =>
      askFirst(`Revoke ${label}?`, text, "Revoke", () =>
        (everywhere ? server : page.api).delete(`/tokens/${token.id}`).then(refresh),
      );
    const cells = [
      [h("b", label), everywhere && h("small", "Every site")],
      rightsCell(token),
      moment(token.created),
      token.expires ? moment(token.expires) : "Never",
      iconButton("remove", `Revoke ${label}`, revoke),
    ];
    return { key: token.id, cells };
  }

  const all = [...ofServer, ...ofSite].sort((a, b) => Number(!!a.monitor) - Number(!!b.monitor));
  return card(
    {
      title: "Tokens",
      lead: "One for each program, so that each can be revoked alone. People sign in with accounts.",
      actions: button("New token", () => issue(page, refresh), { icon: "key" }),
    },
    all.length
      ? table(["Label", "Role", "Made", "Expires", ""], all.map(row))
      : h("p.muted", "None has been issued."),
  );
}

/** @param {Page} page @param {() => Promise<unknown>} refresh */
async function issue(page, refresh) {
  const body = [
    field("Label", textInput("label"), "Who or what it is for."),
    rightsFields(),
    field(
      "Expires after, in days",
      numberInput("days", null, { required: false, min: 0.01, placeholder: "Never" }),
    ),
    !page.session.who.site && check("For every site", { name: "everywhere" }),
  ];
  const made = await ask({ title: "New token", confirm: "Create", body }, (values) => {
    const request = {
      label: textOf(values, "label"),
      ...rightsOf(values),
      days: Number(values.get("days")) || null,
    };
    return (values.has("everywhere") ? page.session.server : page.api).post("/tokens", request);
  });
  if (!made) return;
  new Dialog("Copy the token now").show([h("p", "It is shown only this once."), copyable(made.token)]);
  await refresh();
}
