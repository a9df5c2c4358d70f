// How a node's spans are named and drawn.
import { percent } from './axis.js';
import { element, swatch } from './dom.js';
import { duration } from './format.js';
import { view } from './view.js';

export const looks = ['provisioning', 'busy', 'idle', 'draining', 'closing', 'unknown'];
const words = { provisioning: 'arriving', closed: 'returned', unknown: 'not known' };

// Machines are numbered at the end, so a name that does not fit loses its middle.
const endKept = 7;

export function lookOf({ state, idle, unknown }) {
  if (state !== 'running') return state;
  if (unknown) return 'unknown';
  return idle ? 'idle' : 'busy';
}

// spansOf joins those that differ only in an activity that is not shown, as of a draining node across a restart.
export const spansOf = ({ spans }) => spans.filter((span, i) => span.state === 'running' || span.state !== spans[i - 1]?.state);

export const wordFor = (look) => words[look] ?? look;

// A click chooses by the host, which is unique. Someone who writes a link may use the name.
export const isChosen = ({ host, name }) => [host, name].some((text) => text.toLowerCase() === view.node.toLowerCase());

function barsOf(known, range) {
  // A record that does not begin with the setup has lost its beginning.
  const lost = known[0].state === 'provisioning' ? [] : [{ state: 'unknown', since: new Date(range.start).toISOString() }];
  return [...lost, ...known].map((span, i, spans) => {
    const next = spans[i + 1];
    const [from, to] = [range.share(Date.parse(span.since)), next ? range.share(Date.parse(next.since)) : 1];
    if (span.state === 'closed' || to === 0) return null;
    const bar = swatch(lookOf(span));
    Object.assign(bar.style, { left: percent(from), width: percent(to - from) });
    return bar;
  });
}

// cellsOf gives a node's name, its bars and its present state.
export function cellsOf(node, range) {
  const spans = spansOf(node);
  const last = spans.at(-1);
  const name = element('span', 'name', element('span', '', node.name.slice(0, -endKept)), element('span', '', node.name.slice(-endKept)));
  name.title = node.host;
  const age = element('span', 'age', duration(range.end - Date.parse(last.since)));
  return [name, element('span', 'track', ...barsOf(spans, range)), element('span', 'present', element('span', '', wordFor(lookOf(last))), age)];
}
