// Joins the controls, the API and the parts of the page.
import { get } from './api.js';
import { showChart } from './chart.js';
import { byId, offer } from './dom.js';
import { addEvents, eventCursor, showEvents } from './events.js';
import { showExplanation } from './explanation.js';
import { showFigures } from './figures.js';
import { showFailure, showHealth } from './health.js';
import { onRowsMissing, rewindNodes, rowsWanted, showNodes } from './nodes.js';
import { poll } from './poll.js';

const view = { pool: '', window: '1h', state: '', filter: '' };
// The history is fetched apart, so that scrolling is quick. The banner tells of its failure too.
let historyError = null;

const getPresent = () => Promise.all([get('status', { nodes: false }), get('explain'), get('events', { after: eventCursor() })]);

const refreshPresent = poll(() => getPresent().then(([status, explanation, events]) => {
  addEvents(events);
  if (historyError) showFailure(historyError);
  else showHealth(status);
  const names = new Set([...status.pools.map((pool) => pool.name), view.pool].filter(Boolean));
  offer(byId('pool'), [['', 'All pools'], ...[...names].map((name) => [name, name])], view.pool);
  showFigures(status, view.pool);
  showExplanation(explanation, view.pool);
  showEvents(view.pool);
}, showFailure));

const refreshHistory = poll(() => {
  const asked = { ...view, ...rowsWanted() };
  return get('history', asked).then((history) => {
    historyError = null;
    showChart(history);
    showNodes(history, asked);
  }, (error) => {
    historyError = error;
  });
});

for (const name of Object.keys(view)) {
  byId(name).addEventListener('input', ({ target }) => {
    view[name] = target.value;
    rewindNodes();
    refreshHistory();
    if (name === 'pool') refreshPresent();
  });
}
byId('details').addEventListener('input', refreshPresent);
byId('warnings').addEventListener('input', () => showEvents(view.pool));
onRowsMissing(refreshHistory);
