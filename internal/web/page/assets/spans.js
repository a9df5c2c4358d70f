// How a node's spans are drawn and told.
import { percent } from './axis.js';
import { element, swatch } from './dom.js';
import { counted, duration, moment } from './format.js';

export const looks = ['provisioning', 'busy', 'idle', 'draining', 'closing', 'unknown'];

function lookOf(span) {
  if (span.state !== 'running') return span.state;
  return span.idle ? 'idle' : 'busy';
}

export const wordFor = (look) => (look === 'closed' ? 'returned' : look);

// cellsOf gives a node's name, its bars and its present state.
export function cellsOf(node, range) {
  // A record that does not begin with the setup has lost its beginning.
  const lost = node.spans[0].state === 'provisioning' ? [] : [{ state: 'unknown', since: new Date(range.start).toISOString() }];
  const bars = [...lost, ...node.spans].map((span, i, spans) => {
    const next = spans[i + 1];
    const [from, to] = [range.share(Date.parse(span.since)), next ? range.share(Date.parse(next.since)) : 1];
    if (span.state === 'closed' || to === 0) return null;
    const bar = swatch(lookOf(span));
    Object.assign(bar.style, { left: percent(from), width: percent(to - from) });
    return bar;
  });
  const last = node.spans.at(-1);
  const name = element('span', 'name', node.name);
  name.title = node.host;
  const age = element('span', 'age', duration(range.end - Date.parse(last.since)));
  return [name, element('span', 'track', ...bars), element('span', 'present', element('span', '', wordFor(lookOf(last))), age)];
}

// storyOf tells in words what the bars show.
export function storyOf(node) {
  const steps = node.spans.map((span, i) => {
    // A running node keeps its reason as it goes between busy and idle.
    const hasNews = span.reason && span.state !== node.spans[i - 1]?.state;
    return element('li', '', element('time', '', moment(span.since)), ` ${wordFor(lookOf(span))} `,
      hasNews && element('span', 'reason', `(${span.reason})`));
  });
  return [
    element('p', '', element('b', '', node.name), ` · ${node.host} · ${counted(node.cores, 'core')} · pool ${node.pool}`),
    element('ol', '', ...steps),
  ];
}
