// The present decision, in the controller's own sentences.
import { byId, element, fill } from './dom.js';
import { capitalised } from './format.js';
import { mark } from './health.js';

const levelWords = { waiting: 'waiting', attention: 'needs attention' };

function article({ kind, name, level, headline, facts, remedies }) {
  const title = [name ? `${capitalised(kind)} ${name}` : capitalised(kind), levelWords[level]].filter(Boolean).join(' · ');
  return element('article', '',
    element('h3', '', mark(level), title),
    element('p', 'headline', headline),
    element('ul', '', ...facts.map((fact) => element('li', '', fact)), ...remedies.map((remedy) => element('li', 'remedy', remedy))));
}

// showExplanation takes null from a standby.
export function showExplanation(explanation, poolName) {
  const matters = ({ kind, name, level }) => (kind === 'pool' ? !poolName || name === poolName : level !== 'ok');
  const sections = explanation?.sections.filter(matters) ?? [];
  fill(byId('explanation'), sections.length > 0 ? sections.map(article) : [element('p', 'empty', 'No decisions are being made here.')]);
}
