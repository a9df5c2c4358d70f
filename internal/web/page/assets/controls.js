// Keeps the controls and the view in step, both ways.
import { byId, offer } from './dom.js';
import { capitalised, number } from './format.js';
import { wordFor } from './spans.js';
import { choose, states, view, watch } from './view.js';

const form = byId('job-form');

function bind(name, control = byId(name)) {
  const show = () => { control.value = view[name]; };
  watch([name], show);
  show();
}

for (const name of ['pool', 'state', 'filter', 'job']) bind(name);
bind('window', byId('toolbar').elements.window);

for (const name of ['pool', 'window', 'state', 'filter']) {
  byId(name).addEventListener('input', ({ target }) => choose(name, target.value));
}

// Half an id is another job's, so it is asked for only once it is entered.
form.addEventListener('submit', (event) => {
  event.preventDefault();
  choose('job', byId('job').value.trim());
});
form.addEventListener('input', ({ target }) => target.value === '' && choose('job', ''));

export function offerPools(pools) {
  const names = new Set([...pools.map((pool) => pool.name), view.pool].filter(Boolean));
  offer(byId('pool'), [['', 'All pools'], ...[...names].map((name) => [name, name])], view.pool);
}

export function offerStates(counts) {
  const offered = states.filter((state) => state !== 'unknown' || counts.unknown || view.state === state);
  offer(byId('state'), [
    ['', 'Any state'],
    ...offered.map((state) => [state, `${capitalised(wordFor(state))} (${number(counts[state] ?? 0)})`]),
  ], view.state);
}
