// The people who sign in with a name and a password.

import { at, Problem } from "../api.js";
import { isLasting, tokenOf } from "../session.js";
import { passwordInput } from "../sign-in.js";
import { button, check, field, iconButton, textInput } from "../ui/controls.js";
import { ask, askFirst, nameOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { card, empty, heading, table } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { rightsCell, rightsFields, rightsOf } from "./rights.js";

/** @param {Page} page */
export async function accounts(page) {
  const { server, who } = page.session;
  const clientOf = (/** @type {boolean} */ everywhere) => (everywhere ? server : page.api);

  async function refresh() {
    const lists = await Promise.all([who.site ? [] : server.list("accounts"), page.api.list("accounts")]);
    const all = lists.flat();
    page.show(
      heading(
        "Accounts",
        "One for each person, so that the audit log can say who. Programs use tokens, under Settings.",
        button("New account", create, { look: "primary", icon: "plus" }),
      ),
      card(
        { title: "Who may sign in" },
        all.length
          ? table(["Name", "Role", "Made", ""], all.map(row))
          : empty("key", "There are no accounts yet", "Until there are, everyone signs in with a token."),
      ),
    );
  }

  /** @param {Api.AccountInfo} account */
  function row(account) {
    const { name, site, created } = account;
    const remove = () =>
      askFirst(
        `Delete ${name}?`,
        "It is signed out everywhere. Its entries in the audit log stay.",
        "Delete",
        () => clientOf(!site).delete(at`/accounts/${name}`).then(refresh),
      );
    const cells = [
      [h("b", name), !site && h("small", "Every site")],
      rightsCell(account),
      moment(created),
      [
        iconButton("edit", `Edit ${name}`, () => edit(account)),
        iconButton("remove", `Delete ${name}`, remove),
      ],
    ];
    return { key: name, cells };
  }

  function create() {
    const body = [
      field("Name", textInput("name")),
      newPasswordFields(),
      rightsFields(),
      !who.site && check("For every site", { name: "everywhere" }),
    ];
    return ask({ title: "New account", confirm: "Create", body }, (values) => {
      const request = { name: nameOf(values), password: newPasswordOf(values), ...rightsOf(values) };
      return clientOf(values.has("everywhere")).post("/accounts", request).then(refresh);
    });
  }

  /** @param {Api.AccountInfo} account */
  function edit(account) {
    const body = [
      h("p", "A change signs it out everywhere. Leave the password empty to keep it."),
      rightsFields(account),
      newPasswordFields(false),
    ];
    return ask({ title: `Edit ${account.name}`, confirm: "Save", body }, (values) => {
      const { role, strangers } = rightsOf(values);
      // Only what was changed is sent, so that this page cannot undo another admin's change.
      const change = {
        role: role === account.role ? null : role,
        strangers: strangers === (account.role === "read" && account.strangers) ? null : strangers,
        password: newPasswordOf(values) || null,
      };
      return clientOf(!account.site).patch(at`/accounts/${account.name}`, change).then(refresh);
    });
  }

  await refresh();
}

/**
 * @param {import("../session.js").Session} session @param {string} name
 * @param {(token: string, lasting: boolean) => Promise<void>} signIn
 */
export function changeOwnPassword({ server }, name, signIn) {
  const lasting = isLasting(server.token);
  const body = [field("Current password", passwordInput("current", "current-password")), newPasswordFields()];
  return ask({ title: "Change your password", confirm: "Change", body }, async (values) => {
    const change = { current: values.get("current"), new: newPasswordOf(values) };
    await signIn(tokenOf(name, await server.put("/session/password", change)), lasting);
    toast("Your password is changed, and you are signed out everywhere else.");
  });
}

function newPasswordFields(required = true) {
  return [
    field("New password", passwordInput("password", "new-password", required), "At least 10 characters."),
    field("New password again", passwordInput("again", "new-password", required)),
  ];
}

/** @param {FormData} values */
function newPasswordOf(values) {
  if (values.get("password") !== values.get("again")) throw new Problem("The two passwords differ.");
  return values.get("password");
}
