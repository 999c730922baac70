// Renaming and deleting the conversation that is open.

import { post, refreshChats } from "./api.js";
import { draftKey } from "./composer.js";
import { h } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { field } from "./parts.js";

/** @import { Transcript } from "./chat_types.js" */

/** @type {(id: string, title: string) => Promise<void>} */
async function rename(id, title) {
  const input = h("input", { value: title, autofocus: true, maxlength: 100 });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    input.closest("dialog")?.close("yes");
  });
  const answer = confirmed("Rename this conversation", field("Title", input), "Save");
  input.select();
  if (!(await answer)) return;
  await post(`conversations/${id}/title`, { title: input.value });
  await refreshChats();
}

/** @type {(id: string, title: string) => Promise<void>} */
async function remove(id, title) {
  const body = [
    h("p", `“${title}” and Claude Code's copy of it are deleted for good.`),
    h("p.muted", "What Claude did stays under Activity. Notes in Claude's own memory stay too."),
  ];
  if (!(await confirmed("Delete this conversation?", body, "Delete"))) return;
  await post(`conversations/${id}/delete`);
  sessionStorage.removeItem(draftKey(id));
  await refreshChats();
  // Leaving a view clears its toast, so this one waits until that is over.
  addEventListener("hashchange", () => toast("The conversation is deleted."), { once: true });
  location.replace("#/chat");
}

/** @param {string} id */
export function conversationMenu(id) {
  let title = "";
  /** @type {(label: string, name: "pencil" | "bin", act: typeof rename) => HTMLButtonElement} */
  const button = (label, name, act) =>
    h(
      "button.round",
      { "aria-label": label, title: label, onclick: acting(() => act(id, title)) },
      icon(name),
    );
  const deleting = button("Delete conversation", "bin", remove);
  const renaming = button("Rename conversation", "pencil", rename);
  const element = h("div.menu", { hidden: true }, renaming, deleting);
  /** @param {Transcript} now */
  const follow = (now) => {
    title = now.title ?? "";
    element.hidden = !now.channel;
    deleting.disabled = now.answering;
  };
  return { element, follow };
}
