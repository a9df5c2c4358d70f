// The chosen node: how it stands now, and in words what its bars show.
import { get } from './api.js';
import { byId, element, fill, swatch } from './dom.js';
import { capitalised, counted, duration, joined, moment } from './format.js';
import { reasonInWords } from './reasons.js';
import { article, explain } from './section.js';
import { isChosen, lookOf, spansOf, wordFor } from './spans.js';
import { choose, view, windows } from './view.js';

// The filter also finds longer names, such as cn10 for cn1. Most of them sort after the one that is wanted.
const namesakes = 50;

const story = byId('story');

function stepsOf(spans, now) {
  return spans.map((span, i) => {
    const look = lookOf(span);
    const end = spans[i + 1] ? Date.parse(spans[i + 1].since) : now;
    // A node keeps its reason as it goes between busy and idle, and across a time under another controller.
    const before = spans.findLast(({ state }, at) => at < i && state !== 'unknown');
    const why = span.state !== before?.state && reasonInWords(span.reason);
    return element('li', '',
      element('time', '', moment(span.since)), swatch(look),
      element('p', '', element('b', '', capitalised(wordFor(look))), look !== 'closed' && ` for ${duration(end - Date.parse(span.since))}`,
        why && element('span', 'reason', capitalised(why))));
  }).reverse();
}

export function clearStory() {
  // The focus would otherwise be lost with the panel.
  if (!view.node && story.contains(document.activeElement)) byId('node-list').focus({ preventScroll: true });
  story.hidden = !view.node;
  byId('story-title').textContent = view.node;
  for (const part of ['story-about', 'story-now', 'story-steps']) fill(byId(part), []);
}

export async function updateStory() {
  const { node: name, window } = view;
  if (!name) return;
  // The banner tells of a controller that does not answer.
  const replies = await Promise.all([get('history', { window, filter: name, limit: namesakes }), explain({ node: name })]).catch(() => null);
  if (!replies || name !== view.node) return;

  const [history, { sections, refusal }] = replies;
  const node = history.nodes.find(isChosen);
  fill(byId('story-title'), [new Text(node?.name ?? name)]);
  fill(byId('story-about'), [new Text(node
    ? joined(' · ', node.host !== node.name && node.host, counted(node.cores, 'core'), `pool ${node.pool}`)
    : `Not held in the last ${windows[window]}`)]);
  // The controller's own trouble is on the page already.
  const articles = sections?.filter(({ kind }) => kind !== 'controller').map(article);
  // The controller forgets a returned node long before the history does.
  fill(byId('story-now'), articles ?? (node ? [] : [refusal]));
  fill(byId('story-steps'), node ? stepsOf(spansOf(node), Date.parse(history.time)) : []);
}

byId('story-close').addEventListener('click', () => choose('node', ''));
addEventListener('keydown', ({ key, target }) => {
  // In a field, the key clears the text.
  if (key === 'Escape' && target.type !== 'search') choose('node', '');
});
clearStory();
