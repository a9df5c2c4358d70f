// Leases and reclaims, each with how far it has got. The explanation has the reasons.
import { percent } from './axis.js';
import { byId, element, fill, mark, swatch } from './dom.js';
import { counted, joined, minute, number } from './format.js';
import { urgentFirst } from './section.js';

const mostShown = 8;

// These are a lease's states and a reclaim's outlooks. The others resolve by themselves.
const levels = { 'scheduled': 'ok', 'ready': 'ok', 'short': 'attention', 'met': 'ok', 'at-risk': 'attention', 'overdue': 'attention' };

const standing = (state) => ({ level: levels[state] ?? 'waiting', state: state.replace('-', ' ') });

function ofLease({ name, pool, group, nodes, hosts, arriving, state, from, until }, now) {
  return {
    title: `Lease ${name}`, ...standing(state), whole: nodes, parts: { busy: hosts.length, provisioning: arriving },
    progress: joined(', ', `${number(hosts.length)} of ${counted(nodes, 'node')} ready`, arriving > 0 && `${number(arriving)} arriving`),
    terms: [joined(' ', Date.parse(from) > now && `from ${minute(from)}`, `until ${until ? minute(until) : 'deleted'}`), pool, group && `group ${group}`],
  };
}

function ofReclaim({ id, pool, nodes, returned, outlook, by, until, force }) {
  return {
    title: `Reclaim ${id}`, ...standing(outlook), whole: nodes, parts: { draining: returned },
    progress: `${number(returned)} of ${counted(nodes, 'machine')} back`,
    terms: [outlook === 'met' ? `until ${until ? minute(until) : 'cancelled'}` : `by ${minute(by)}`, pool ?? 'all pools', force && 'forced'],
  };
}

function tile({ title, level, state, whole, parts, progress, terms }) {
  const bars = Object.entries(parts).filter(([, count]) => count > 0).map(([look, count]) => {
    const bar = swatch(look);
    bar.style.width = percent(count / whole);
    return bar;
  });
  return element('li', `card request ${level}`,
    element('h3', '', element('b', '', title), mark(level), state),
    element('div', 'meter', ...bars),
    element('p', '', progress),
    element('p', 'quiet', joined(' · ', ...terms)));
}

export function showRequests({ leases, reclaims, time }, poolName) {
  const matters = ({ pool, state }) => state !== 'ended' && (!poolName || !pool || pool === poolName);
  const requests = [
    ...reclaims.filter(matters).map(ofReclaim),
    ...leases.filter(matters).sort((a, b) => Date.parse(a.from) - Date.parse(b.from)).map((lease) => ofLease(lease, Date.parse(time))),
  ].sort(urgentFirst);
  const tiles = requests.slice(0, mostShown).map(tile);
  if (requests.length > mostShown) {
    tiles.push(element('li', 'more quiet', `And ${number(requests.length - mostShown)} more; “All details” explains each.`));
  }
  fill(byId('requests'), tiles);
}
