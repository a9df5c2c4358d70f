// The card around the rows of nodes: their count, their key, and what to do if there are none.
import { drawTimeAxis, rangeOf } from './axis.js';
import { byId, element, fill, swatch } from './dom.js';
import { capitalised, number } from './format.js';
import { showRows } from './rows.js';
import { looks, wordFor } from './spans.js';
import { choose, windows } from './view.js';

const longest = Object.keys(windows).at(-1);

let range = null;

function whyNone({ states }, { window, state, filter }) {
  if (Object.values(states).some(Boolean)) return { text: `No node${filter && ' of that name'} is ${wordFor(state)} now. Choose another state.` };
  const none = `No node${filter && ' of that name'} was held in the last ${windows[window]}.`;
  if (window === longest) return { text: `${none} ${filter ? 'Try less of the name.' : 'Each one gets a row here, from its setup to its return.'}` };
  return { text: `${none} Widen the window for those that left earlier.`, canWiden: true };
}

export function showNodes(history, asked) {
  // It does not say "held": a node that is closing may have given up its machine already.
  const found = asked.filter || asked.state ? 'found ' : '';
  byId('node-count').textContent = `${number(history.total)} ${found}in the last ${windows[asked.window]}`;
  byId('timeline').hidden = history.total === 0;
  byId('no-nodes').hidden = history.total > 0;
  if (history.total === 0) {
    const { text, canWiden } = whyNone(history, asked);
    byId('why-none').textContent = text;
    byId('widen').hidden = !canWiden;
  }
  range = rangeOf(history);
  showRows(history, asked.offset);
  drawTimeAxis(byId('node-axis'), range);
}

fill(byId('looks'), looks.map((look) => element('li', '', swatch(look), capitalised(wordFor(look)))));
byId('widen').textContent = `Show the last ${windows[longest]}`;
byId('widen').addEventListener('click', () => choose('window', longest));
new ResizeObserver(() => range && drawTimeAxis(byId('node-axis'), range)).observe(byId('node-axis'));
