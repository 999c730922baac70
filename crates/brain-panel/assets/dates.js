// Days in this device's time zone, written as a date field writes them: 2027-01-31.

/** @param {Date} time */
export const dateOf = (time) =>
  new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

/**
 * When that day begins, or one that is `later` days on.
 * @param {string} date
 */
export function startOf(date, later = 0) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + later);
  return start.toISOString();
}
