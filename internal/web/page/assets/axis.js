import { element, fill } from './dom.js';
import { clock, day } from './format.js';

const shortestRange = 30_000;
const tickSeconds = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800];
const labelWidth = 84;

// rangeOf is the time that the chart and the timeline show: as much of the window as is on record.
export function rangeOf(history) {
  const end = Date.parse(history.time);
  const start = Math.min(Date.parse(history.series.start), end - shortestRange);
  return { start, end, share: (time) => Math.min(1, Math.max(0, (time - start) / (end - start))) };
}

export const percent = (share) => `${(share * 100).toFixed(2)}%`;

const zoneAt = (time) => new Date(time).getTimezoneOffset() * 60_000;

export function drawTimeAxis(axis, range) {
  const finest = (range.end - range.start) / 1000 / (axis.clientWidth / labelWidth);
  const step = 1000 * (tickSeconds.find((seconds) => seconds >= finest) ?? tickSeconds.at(-1));
  const zone = zoneAt(range.end);
  const labels = [];
  for (let tick = Math.ceil((range.start - zone) / step) * step + zone; tick <= range.end; tick += step) {
    // Long steps stay on midnight across a change to or from summer time.
    const time = step > 3600_000 ? tick - zone + zoneAt(tick) : tick;
    const label = element('span', '', clock(time) === '00:00:00' ? day(time) : clock(time).slice(0, step < 60_000 ? 8 : 5));
    label.style.left = percent(range.share(time));
    labels.push(label);
  }
  fill(axis, labels);
}

// valueTicks are round whole numbers from zero to at least the peak.
export function valueTicks(peak, most) {
  const finest = Math.max(1, peak / most);
  const magnitude = 10 ** Math.floor(Math.log10(finest));
  const step = magnitude * [1, 2, 3, 4, 5, 10].find((factor) => factor * magnitude >= finest);
  return Array.from({ length: Math.max(1, Math.ceil(peak / step)) + 1 }, (_, i) => i * step);
}
