// Numbers as text.

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString("en");
}

/** @param {number} seconds */
export function time(seconds) {
  if (seconds < 1) {
    return seconds < 0.001 ? "<1 ms" : `${count(seconds * 1000)} ms`;
  }
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${count(seconds / 60)} min`;
}

/**
 * The same for a time that is measured exactly.
 * @param {number} seconds
 */
export function exactTime(seconds) {
  const micros = seconds * 1e6;
  return seconds < 0.001 ? `${micros.toFixed(micros < 10 ? 1 : 0)} µs` : time(seconds);
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} when */
export function timeOfDay(when) {
  return new Date(when * 1000).toLocaleTimeString("en-GB");
}

/**
 * A count in at most five characters.
 * @param {number} number
 */
export function shortCount(number) {
  return number < 10000 ? count(number) : number.toLocaleString("en", { notation: "compact" });
}
