const numbers = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

export const number = (n) => numbers.format(n);
export const shortNumber = (n) => compact.format(n);
export const plural = (n, unit) => (n === 1 ? unit : `${unit}s`);
export const counted = (n, unit) => `${number(n)} ${plural(n, unit)}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

// clock is the viewer's local time, as 14:05:09.
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

export const day = (time) => new Date(time).toLocaleDateString('en', { month: 'short', day: 'numeric' });

// moment adds the date to a time that is not of today.
export function moment(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? clock(time) : `${day(time)} ${clock(time)}`;
}

export const minute = (time) => moment(time).slice(0, -3);

export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}
