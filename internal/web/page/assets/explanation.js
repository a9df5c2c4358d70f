// The present decision: every pool's, and whatever else is not as it should be.
import { byId, element, fill } from './dom.js';
import { article, urgentFirst } from './section.js';

const leadingFacts = 2;

export function showExplanation(explanation, poolName) {
  const inFull = byId('details').checked;
  const matters = ({ kind, name, pool, level }) => {
    const about = kind === 'pool' ? name : pool;
    return (inFull || kind === 'pool' || level !== 'ok') && (!poolName || !about || about === poolName);
  };
  const articles = explanation.sections.filter(matters).sort(urgentFirst)
    .map((section) => article(inFull ? section : { ...section, facts: section.facts.slice(0, leadingFacts) }));
  fill(byId('explanation'), articles.length > 0 ? articles : [element('p', 'empty', 'No decisions are being made here.')]);
}
