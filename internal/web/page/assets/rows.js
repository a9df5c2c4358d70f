// The timeline's rows. Only those in view exist, and only those near them are fetched.
import { rangeOf } from './axis.js';
import { byId, element, fill } from './dom.js';
import { cellsOf, isChosen } from './spans.js';
import { choose, watch } from './view.js';

const spareRows = 20;

const list = byId('node-list');
const rows = byId('node-rows');

// fetched is the last reply, and the index of its first node.
let fetched = null;
// cursor is the index of the row that Enter opens.
let cursor = null;

const rowHeight = () => parseFloat(getComputedStyle(list).getPropertyValue('--row'));

function inView() {
  const height = rowHeight();
  return { first: Math.floor(list.scrollTop / height), count: Math.ceil(Math.max(list.clientHeight, innerHeight / 2) / height) + 1 };
}

// rowsWanted is the page of nodes to ask for.
export function rowsWanted() {
  const { first, count } = inView();
  return { offset: Math.max(0, first - spareRows), limit: Math.min(500, count + 2 * spareRows) };
}

export function rewindRows() {
  list.scrollTop = 0;
  cursor = null;
}

// onRowsMissing calls back when scrolling reaches rows that were not fetched.
export function onRowsMissing(fetchRows) {
  list.addEventListener('scroll', () => {
    if (!fetched) return;
    draw();
    const { first, count } = inView();
    const { history, offset } = fetched;
    if (first < offset || Math.min(first + count, history.total) > offset + history.nodes.length) fetchRows();
  });
}

export function showRows(history, offset) {
  fetched = { history, offset };
  rows.style.setProperty('--count', history.total);
  draw();
}

function draw() {
  if (!fetched) return;
  const { history, offset } = fetched;
  const range = rangeOf(history);
  const { first, count } = inView();
  const from = Math.max(first, offset);
  const nodes = history.nodes.slice(from - offset, from - offset + count);

  // Rows are reused, or a refresh between press and release would swallow a click.
  while (rows.children.length > nodes.length) rows.lastChild.remove();
  list.removeAttribute('aria-activedescendant');
  nodes.forEach((node, i) => {
    const row = rows.children[i] ?? rows.appendChild(element('div'));
    const index = from + i;
    Object.assign(row, {
      id: `node-${index}`, className: `lane node ${node.spans.at(-1).state}`, role: 'option',
      ariaSetSize: history.total, ariaPosInSet: index + 1, ariaSelected: isChosen(node),
    });
    row.style.setProperty('--index', index);
    fill(row, cellsOf(node, range));
    if (row.classList.toggle('cursor', index === cursor)) list.setAttribute('aria-activedescendant', row.id);
  });
}

function moveCursor(wanted) {
  cursor = Math.max(0, Math.min(fetched.history.total - 1, wanted));
  const top = cursor * rowHeight();
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowHeight() - list.clientHeight));
  draw();
}

// toggle opens the story of the node at the cursor, or closes it.
function toggle() {
  const node = fetched.history.nodes[cursor - fetched.offset];
  if (node) choose('node', isChosen(node) ? '' : node.host);
}

rows.addEventListener('click', ({ target }) => {
  const row = target.closest('.node');
  if (!row) return;
  moveCursor(row.ariaPosInSet - 1);
  toggle();
});

list.addEventListener('keydown', (event) => {
  if (!fetched || event.altKey || event.metaKey) return;
  const { first } = inView();
  const at = cursor ?? first - 1;
  const page = Math.floor(list.clientHeight / rowHeight());
  const to = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - page, PageDown: at + page, Home: 0, End: Infinity }[event.key];
  if (event.key === 'Enter' || event.key === ' ') {
    moveCursor(cursor ?? first);
    toggle();
  } else if (to !== undefined) moveCursor(to);
  else return;
  event.preventDefault();
});

watch(['node'], draw);
