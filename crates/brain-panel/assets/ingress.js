// Follows the address of Home Assistant's page around the panel. A tap on a phone's card opens that
// page, which tells its frame the rest of the address only when it is asked to.

export function followOuterAddress() {
  if (parent === window) return;
  let last = "";
  addEventListener("message", ({ source, origin, data }) => {
    if (source !== parent || origin !== location.origin) return;
    if (data?.type !== "home-assistant/properties") return;
    const path = String(data.route?.path);
    // The same path comes again whenever the window changes its size.
    if (path !== last && /^\/(overview|chat\/\d+)$/.test(path)) location.replace(`#${path}`);
    last = path;
  });
  parent.postMessage({ type: "home-assistant/subscribe-properties" }, location.origin);
}
