// Joins the view, the API and the parts of the page.
import { get } from './api.js';
import { showChart } from './chart.js';
import { offerPools, offerStates } from './controls.js';
import { byId } from './dom.js';
import { addEvents, eventCursor, showEvents } from './events.js';
import { showExplanation } from './explanation.js';
import { showFigures } from './figures.js';
import { showFailure, showHealth } from './health.js';
import { clearJob, updateJob } from './job.js';
import { showNodes } from './nodes.js';
import { poll } from './poll.js';
import { showRequests } from './requests.js';
import { onRowsMissing, rewindRows, rowsWanted } from './rows.js';
import { clearStory, updateStory } from './story.js';
import { view, watch } from './view.js';

// The history is fetched apart, so that scrolling is quick. The banner tells of its failure too.
let historyError = null;

const getPresent = () => Promise.all([get('status', { nodes: false }), get('explain'), get('events', { after: eventCursor() })]);

const refreshPresent = poll(() => getPresent().then(([status, explanation, events]) => {
  addEvents(events);
  if (historyError) showFailure(historyError);
  else showHealth(status);
  offerPools(status.pools);
  showFigures(status, view.pool);
  showRequests(status, view.pool);
  showExplanation(explanation, view.pool);
  showEvents(view.pool);
}, showFailure));

const refreshHistory = poll(() => {
  const { pool, window, state, filter } = view;
  const asked = { pool, window, state, filter, ...rowsWanted() };
  return get('history', asked).then((history) => {
    historyError = null;
    offerStates(history.states);
    showChart(history);
    showNodes(history, asked);
  }, (error) => {
    historyError = error;
  });
});

watch(['pool'], refreshPresent);
watch(['pool', 'window', 'state', 'filter'], () => {
  rewindRows();
  refreshHistory();
});
watch(['node'], clearStory);
watch(['node', 'window'], poll(updateStory));
watch(['job'], clearJob);
watch(['job'], poll(updateJob));
byId('details').addEventListener('input', refreshPresent);
byId('warnings').addEventListener('input', () => showEvents(view.pool));
onRowsMissing(refreshHistory);
