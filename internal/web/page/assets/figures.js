// The four headline figures, for one pool or for all.
import { byId, element, fill } from './dom.js';
import { counted, number, plural } from './format.js';

const total = (pools, pick) => pools.reduce((sum, pool) => sum + pick(pool), 0);

function figure(title, amounts, note) {
  const parts = amounts.flatMap(([count, unit], i) => [i > 0 && ' + ', element('b', '', number(count)), ` ${plural(count, unit)}`]);
  return element('div', '', element('dt', '', title),
    element('dd', '', ...(parts.length > 0 ? parts : [element('b', '', '–')])), element('dd', 'note', note));
}

// amountsOf leaves out the units in which nothing is asked for.
function amountsOf(pools, part) {
  return ['core', 'node', 'socket'].map((unit) => [total(pools, (pool) => pool[part][`${unit}s`]), unit]).filter(([count]) => count > 0);
}

function demand(pools, known) {
  if (!known) return figure('Queued demand', [], 'not known');
  const amounts = amountsOf(pools, 'demand');
  if (amounts.length === 0) return figure('Queued demand', [[0, 'core']], 'no work is waiting');
  const lack = amountsOf(pools, 'lack').map(([count, unit]) => counted(count, unit)).join(' + ');
  return figure('Queued demand', amounts, lack ? `${lack} still to find` : 'covered by arriving or idle nodes');
}

function capacity(title, pools, part) {
  if (pools.length === 0) return figure(title, [], 'not known');
  const [nodes, cores] = ['nodes', 'cores'].map((unit) => total(pools, (pool) => pool[part][unit]));
  const isCapped = part === 'held' && pools.every((pool) => pool.limits.max_nodes !== null);
  const cap = isCapped ? `; at most ${counted(total(pools, (pool) => pool.limits.max_nodes), 'node')}` : '';
  return figure(title, [[nodes, 'node']], counted(cores, 'core') + cap);
}

export function showFigures(status, poolName) {
  const pools = status.pools.filter((pool) => !poolName || pool.name === poolName);
  fill(byId('figures'), [
    demand(pools, status.head.demand_known),
    capacity('Held', pools, 'held'),
    capacity('Arriving', pools, 'arriving'),
    capacity('Idle', pools, 'idle'),
  ]);
}
