// Recent events, the newest first. Those alike and close in time share a line.
import { byId, element, fill, mark, output } from './dom.js';
import { joined, moment, number } from './format.js';

const groupsKept = 300;
const groupsShown = 60;
const groupTime = 5000;

// Warnings are kept apart too, so that a busy hour does not push them out.
const groups = { all: [], warnings: [] };
let cursor = '';
// A group that begins at a gap in the events may have had more.
let gapEnd = -Infinity;

export const eventCursor = () => cursor;

export function addEvents(reply) {
  cursor = reply.next;
  if (reply.missed && reply.events.length > 0) gapEnd = Date.parse(reply.events[0].time);
  for (const line of reply.events) {
    // The steps of a join or a drain only repeat the transition that caused them.
    if (line.event === 'action') continue;
    gather(groups.all, line);
    if (line.level === 'warn') gather(groups.warnings, line);
  }
}

function gather(list, line) {
  const time = Date.parse(line.time);
  const key = [line.event, line.reason, line.pool, line.to, line.output].join('\n');
  const group = line.node && list.findLast((other) => other.key === key && time - other.time < groupTime);
  if (group) group.more++;
  else list.push({ key, time, line, more: 0, partial: time - gapEnd < groupTime });
  if (list.length > groupsKept) list.shift();
}

function item({ line, more, partial }) {
  const about = joined(' · ', line.pool, more > 0 && `${partial ? 'at least ' : ''}${number(more)} more like this`);
  return element('li', line.level,
    element('div', 'heading', line.level === 'warn' && mark('attention'),
      element('code', '', line.reason ?? line.event), element('span', '', about), element('time', '', moment(line.time))),
    element('p', '', line.message),
    output(line.output));
}

export function showEvents(poolName) {
  const onlyWarnings = byId('warnings').checked;
  const shown = (onlyWarnings ? groups.warnings : groups.all)
    .filter(({ line }) => !poolName || !line.pool || line.pool === poolName).slice(-groupsShown).reverse();
  fill(byId('events'), shown.map(item));
  byId('events').hidden = shown.length === 0;
  byId('no-events').hidden = shown.length > 0;
  byId('no-events').textContent = onlyWarnings ? 'No recent warnings.' : 'Nothing has happened yet.';
}
