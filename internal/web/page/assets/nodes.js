// The timeline of nodes. Only the rows in view exist, and only those near them are fetched.
import { drawTimeAxis, rangeOf } from './axis.js';
import { byId, element, fill, offer, swatch } from './dom.js';
import { capitalised, counted, number } from './format.js';
import { cellsOf, looks, storyOf, wordFor } from './spans.js';

const rowHeight = 24;
const spareRows = 20;
const states = ['provisioning', 'running', 'draining', 'closing', 'closed', 'unknown'];

const list = byId('node-list');
const rows = byId('node-rows');

let shown = null;
// The chosen node is followed by its host as rows come and go. A host of null awaits its row.
let chosen = null;

fill(byId('looks'), looks.map((look) => element('li', '', swatch(look), capitalised(look))));

function inView() {
  const first = Math.floor(list.scrollTop / rowHeight);
  return { first, count: Math.ceil(Math.max(list.clientHeight, innerHeight / 2) / rowHeight) + 1 };
}

// rowsWanted is the page of nodes to ask for.
export function rowsWanted() {
  const { first, count } = inView();
  return { offset: Math.max(0, first - spareRows), limit: Math.min(500, count + 2 * spareRows) };
}

export function rewindNodes() {
  list.scrollTop = 0;
  chosen = null;
}

// onRowsMissing calls back when scrolling reaches rows that were not fetched.
export function onRowsMissing(fetchRows) {
  list.addEventListener('scroll', () => {
    if (!shown) return;
    drawRows();
    const { first, count } = inView();
    const { history, asked } = shown;
    if (first < asked.offset || Math.min(first + count, history.total) > asked.offset + history.nodes.length) fetchRows();
  });
}

function tally({ closed, unknown, ...others }) {
  const held = Object.values(others).reduce((sum, count) => sum + count, 0);
  return Object.entries({ held, returned: closed, unknown })
    .filter(([, count]) => count).map(([word, count]) => `${number(count)} ${word}`).join(', ');
}

export function showNodes(history, asked) {
  shown = { history, asked };
  const offered = states.filter((state) => state !== 'unknown' || history.states.unknown || asked.state === state);
  offer(byId('state'), [
    ['', 'Any state'],
    ...offered.map((state) => [state, `${capitalised(wordFor(state))} (${number(history.states[state] ?? 0)})`]),
  ], asked.state);

  const isFiltered = asked.filter || asked.state;
  byId('node-count').textContent = isFiltered ? `${counted(history.total, 'node')} found` : tally(history.states);
  byId('timeline').hidden = history.total === 0;
  byId('no-nodes').hidden = history.total > 0;
  byId('no-nodes').textContent = isFiltered
    ? 'No node matches. Clear the filter, or choose another state.'
    : 'This controller held no machine in this time. Each one gets a row here, from its setup to its return.';

  rows.style.height = `${history.total * rowHeight}px`;
  drawRows();
  drawTimeAxis(byId('node-axis'), rangeOf(history));
}

function findChosen() {
  if (!chosen) return undefined;
  const { history: { nodes }, asked: { offset } } = shown;
  const place = chosen.host === null ? chosen.index - offset : nodes.findIndex((node) => node.host === chosen.host);
  if (nodes[place]) chosen = { host: nodes[place].host, index: offset + place };
  return nodes[place];
}

function drawRows() {
  const { history, asked } = shown;
  const range = rangeOf(history);
  const { first, count } = inView();
  const chosenNode = findChosen();
  const from = Math.max(first, asked.offset);
  const nodes = history.nodes.slice(from - asked.offset, from - asked.offset + count);

  // Rows are reused, or a refresh between press and release would swallow a click.
  while (rows.children.length > nodes.length) rows.lastChild.remove();
  list.removeAttribute('aria-activedescendant');
  nodes.forEach((node, i) => {
    const row = rows.children[i] ?? rows.appendChild(element('div'));
    const index = from + i;
    Object.assign(row, {
      id: `node-${index}`, className: `lane node ${node.spans.at(-1).state}`, role: 'option',
      ariaSetSize: history.total, ariaPosInSet: index + 1, ariaSelected: node === chosenNode,
    });
    row.style.top = `${index * rowHeight}px`;
    fill(row, cellsOf(node, range));
    if (node === chosenNode) list.setAttribute('aria-activedescendant', row.id);
  });
  byId('story').hidden = !chosenNode;
  fill(byId('story'), chosenNode ? storyOf(chosenNode) : []);
}

function choose(wanted) {
  const index = Math.max(0, Math.min(shown.history.total - 1, wanted));
  chosen = { host: null, index };
  const top = index * rowHeight;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowHeight - list.clientHeight));
}

new ResizeObserver(() => shown && drawTimeAxis(byId('node-axis'), rangeOf(shown.history))).observe(list);

rows.addEventListener('click', ({ clientY }) => {
  const index = Math.floor((clientY - rows.getBoundingClientRect().top) / rowHeight);
  if (index === chosen?.index) chosen = null;
  else choose(index);
  drawRows();
});

list.addEventListener('keydown', (event) => {
  if (!shown) return;
  const at = chosen?.index ?? inView().first - 1;
  const page = Math.floor(list.clientHeight / rowHeight);
  const to = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - page, PageDown: at + page, Home: 0, End: Infinity }[event.key];
  if (event.key === 'Escape') chosen = null;
  else if (to !== undefined) choose(to);
  else return;
  event.preventDefault();
  drawRows();
});
