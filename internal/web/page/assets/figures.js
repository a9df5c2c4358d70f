// The headline figures, for one pool or for all.
import { byId, element, fill } from './dom.js';
import { counted, joined, number, plural } from './format.js';

const total = (items, pick) => items.reduce((sum, item) => sum + pick(item), 0);

// some writes "3 outdated", or nothing for none.
const some = (count, words) => count > 0 && `${number(count)} ${words}`;

function figure(title, amounts, ...notes) {
  const parts = amounts.flatMap(([count, unit], i) => [i > 0 && ' + ', element('b', '', number(count)), ` ${plural(count, unit)}`]);
  return element('div', '', element('dt', '', title),
    element('dd', '', ...(parts.length > 0 ? parts : [element('b', '', '–')])),
    ...notes.filter(Boolean).map((note) => element('dd', 'note', note)));
}

const warning = (text) => text && element('strong', '', text);

// sumOf adds up demands, and leaves out the units in which nothing is asked for.
function sumOf(demands) {
  return ['core', 'node', 'socket'].map((unit) => [total(demands, (demand) => demand[`${unit}s`]), unit]).filter(([count]) => count > 0);
}

const inWords = (demands) => sumOf(demands).map(([count, unit]) => counted(count, unit)).join(' + ');

function demand(pools, unserved) {
  const served = pools.map((pool) => pool.demand);
  const amounts = sumOf([...served, ...unserved]);
  const [lacking, stranded] = [inWords(pools.map((pool) => pool.lack)), inWords(unserved)];
  const ignored = total(pools.flatMap((pool) => pool.ignored), ({ count }) => count);
  const notes = [
    inWords(served) && (lacking ? `${lacking} still to find` : stranded ? `${inWords(served)} covered` : 'covered by new or idle nodes'),
    warning(stranded && `${stranded} that no pool serves`),
    some(ignored, ignored === 1 ? 'waiting job borrows nothing' : 'waiting jobs borrow nothing'),
  ].filter(Boolean);
  return figure('Queued demand', amounts.length > 0 ? amounts : [[0, 'core']], ...(notes.length > 0 ? notes : ['no work is waiting']));
}

function capacity(title, pools, part, aside, ...notes) {
  if (pools.length === 0) return figure(title, [], 'not known');
  const [nodes, cores] = ['nodes', 'cores'].map((unit) => total(pools, (pool) => pool[part][unit]));
  return figure(title, [[nodes, 'node']], joined('; ', counted(cores, 'core'), aside), ...notes);
}

function held(pools, maxTotal) {
  const most = Math.min(total(pools, (pool) => pool.limits.max_nodes ?? Infinity), maxTotal ?? Infinity);
  return capacity('Held', pools, 'held', most < Infinity && `at most ${counted(most, 'node')}`,
    warning(some(total(pools, (pool) => pool.unhealthy), 'unhealthy')),
    joined('; ', some(total(pools, (pool) => pool.outdated), 'outdated'), pools.some((pool) => pool.recycling) && 'being recycled'));
}

export function showFigures(status, poolName) {
  const pools = status.pools.filter((pool) => !poolName || pool.name === poolName);
  const isKnown = status.head.demand_known && pools.length > 0;
  fill(byId('figures'), [
    isKnown ? demand(pools, poolName ? [] : [status.unserved]) : figure('Queued demand', [], 'not known'),
    held(pools, status.max_total_nodes),
    capacity('Arriving', pools, 'arriving'),
    capacity('Busy', pools, 'busy'),
    capacity('Idle', pools, 'idle', some(total(pools, (pool) => pool.warm), 'kept warm')),
  ]);
}
