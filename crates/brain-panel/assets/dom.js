// Building the page. Text only ever becomes text nodes.

export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const hasAttributes = parts[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? parts.shift() : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined && value !== null)
      element.setAttribute(name, value);
  }
  element.append(...nodes(parts));
  return element;
}

function nodes(parts) {
  return [parts].flat(Infinity).filter((part) => part || part === 0);
}

// Replaces what is in an element. Focus stays on the control with the same data-key.
export function fill(element, ...parts) {
  const hadFocus = element.contains(document.activeElement);
  const key = hadFocus && document.activeElement.dataset.key;
  element.replaceChildren(...nodes(parts));
  if (!hadFocus) return;
  // If the control has gone, the keyboard goes on from where it was.
  const same = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const next = same || (element.firstChild ? element : element.parentElement);
  if (!same && next && next.tabIndex < 0) next.tabIndex = -1;
  next?.focus({ preventScroll: true });
}

// An element whose show(data) draws it again, but only if the data differs.
export function region(spec, draw) {
  const element = h(spec);
  let last;
  element.show = (data) => {
    const now = JSON.stringify(data);
    if (now !== last) fill(element, draw(data));
    last = now;
  };
  return element;
}

const ICONS = {
  chat: "M4 5h16v11H9l-5 4z",
  terminal: "M3 5h18v14H3zM7 10l3 2.5L7 15M13 15h4",
  activity: "M3 12h4l2.5-7 5 14 2.5-7h4",
  findings: "M5 21V4h13l-3 4.5 3 4.5H5",
  reports: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
  reach: "M3 9.5h5v5H3zM16 3h5v5h-5zM16 16h5v5h-5zM8 12h4M16 5.5h-4v13h4",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 5h4v4h-4zM7 15h4v4H7z",
  shield: "M12 3l8 3v5.5c0 4.5-3.2 8.1-8 9.5-4.8-1.4-8-5-8-9.5V6z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6 6 18",
  blocked: "M12 3a9 9 0 1 0 .01 0zM6 6l12 12",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  menu: "M4 7h16M4 12h16M4 17h16",
  undo: "M9 5 4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

// The daemon's errors are written to follow "error:".
export function sentence(text) {
  const trimmed = text.trim().replace(/`([^`]+)`/g, "“$1”");
  const capital = /^(brAIn|ttyd|\w+[._]\w)/.test(trimmed)
    ? trimmed
    : trimmed.charAt(0).toUpperCase() + trimmed.slice(1);
  return /[.!?…]$/.test(capital) ? capital : `${capital}.`;
}

export const clearToast = () => document.querySelector(".toast.passing")?.remove();

// One that `lasts` takes the place of the last such. Others stay until they are removed.
export function toast(text, action, lasts = 6000) {
  const close = () => element.remove();
  const element = h(
    "div.toast",
    h("span", text),
    action && h("button.link", { onclick: () => (close(), action.run()) }, action.label),
    h("button.round", { "aria-label": "Dismiss", onclick: close }, icon("close")),
  );
  if (lasts) {
    clearToast();
    element.classList.add("passing");
    setTimeout(close, lasts);
  }
  document.querySelector("#toasts").append(element);
  return element;
}

// A handler that runs once at a time, and says so if it fails.
export function acting(work) {
  return async (event) => {
    if (event.type === "submit") event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      toast(sentence(error.message), null, 12000);
    } finally {
      control.ariaBusy = null;
    }
  };
}

// Resolves to whether the person agreed.
export function confirmed(title, body, yes) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title),
    body,
    h(
      "div.buttons",
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
      h("button.primary", { onclick: () => dialog.close("yes") }, yes),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
